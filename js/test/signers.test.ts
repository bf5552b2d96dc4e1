// wallets.json holds proposals, with what real wallets were asked and what they answered.

import { readFileSync } from "node:fs";
import { OpcatSigner, Proposal, PsbtSigner, Wallet, WalletConnectSigner } from "covenantry";
import { describe, expect, test, vi } from "vitest";
import { alice, bob, failure, newGame, play, simulated } from "./stage.js";

const recorded = JSON.parse(readFileSync(new URL("wallets.json", import.meta.url), "utf8"));

/** Changes a digit of the signature that follows `marker`. */
function spoilt(hex: string, marker: string): string {
  const at = hex.indexOf(marker) + marker.length + 30;
  expect(hex).toContain(marker);
  return hex.slice(0, at) + (hex[at] === "0" ? "1" : "0") + hex.slice(at + 1);
}

describe("OP_CAT Layer's extension", () => {
  const { proposal, psbt, options, reply } = recorded.opcat;
  const sign = async (signPsbt: () => Promise<string>, text = proposal) => {
    const extension = {
      requestAccounts: async () => [],
      getPublicKey: async () => alice.publicKey,
      signPsbt,
    };
    return (await OpcatSigner.connect(extension)).sign(Proposal.parse(text));
  };

  test("signs a move's argument and its fee", async () => {
    const signPsbt = vi.fn(async () => reply);
    const { text } = (await sign(signPsbt)).review(alice.publicKey, "simulated");
    expect(signPsbt.mock.calls).toEqual([[psbt, options]]);
    expect(text).toContain(`input 0 has a signature by ${alice.publicKey}`);
    expect(text).toMatch(/input 1: .* \(signed\)/);
  });

  test("is not believed if it signs wrongly, signs nothing, or answers nonsense", async () => {
    const replies = [spoilt(reply, `02${alice.publicKey}`), psbt, "00"];
    const errors = await Promise.all(replies.map((bad) => failure(sign(async () => bad))));
    expect(errors.map((error) => error.code)).toEqual(["signature", "signature", "invalid"]);
  });

  test("may decline", async () => {
    const error = await failure(
      sign(() => Promise.reject({ code: 4001, message: "User rejected" })),
    );
    expect(error).toMatchObject({ code: "declined", cause: { code: 4001 } });
  });

  test("is never asked to sign a plain coin as though it were a covenant", async () => {
    const forged = JSON.parse(proposal);
    Object.assign(forged.signatures[0], { input: 1, sighashType: 2 });
    expect((await failure(sign(vi.fn(), JSON.stringify(forged)))).message).toContain(
      "is a plain coin",
    );
  });
});

describe("WalletConnect", () => {
  const { address, greeting, proposal, params, reply } = recorded.walletConnect;
  const connect = (request: () => Promise<unknown>) =>
    WalletConnectSigner.connect({ address, publicKey: alice.publicKey, request });

  test("learns the key from a signed message, and takes no other address's", async () => {
    const request = async () => greeting;
    expect((await WalletConnectSigner.connect({ address, request })).publicKey).toBe(
      alice.publicKey,
    );
    const other = new Wallet(simulated().chain, bob).address;
    expect(await failure(WalletConnectSigner.connect({ address: other, request }))).toMatchObject({
      code: "signature",
    });
  });

  test("signs for a move's fee", async () => {
    const request = vi.fn(async () => reply);
    const signed = await (await connect(request)).sign(Proposal.parse(proposal));
    expect(request.mock.calls).toEqual([[{ method: "bch_signTransaction", params }]]);
    expect(signed.review(alice.publicKey, "simulated").text).toMatch(/input 1: .* \(signed\)/);
  });

  test("is not believed if it signs wrongly, and may give no answer", async () => {
    const wrong = { signedTransaction: spoilt(reply.signedTransaction, "6441") };
    const sign = async (answer: unknown) =>
      (await connect(async () => answer)).sign(Proposal.parse(proposal));
    expect(await failure(sign(wrong))).toMatchObject({ code: "signature" });
    expect(await failure(sign(undefined))).toMatchObject({ code: "declined" });
  });

  test("is not asked for a covenant's argument", async () => {
    const [{ wallet }, request] = [simulated(), vi.fn()];
    const move = wallet.call(await newGame(wallet), "move", {
      player_sig: await connect(request),
      n: 4,
    });
    expect((await failure(move)).message).toContain("cannot sign the argument");
    expect(request).not.toHaveBeenCalled();
  });
});

describe("a PSBT", () => {
  test("is read back with the signatures of a leaf and of a coin", async () => {
    const { proposal, reply } = recorded.psbt;
    const signed = await new PsbtSigner(alice.publicKey, async () => reply).sign(
      Proposal.parse(proposal),
    );
    const { text } = signed.review(alice.publicKey, "simulated");
    expect(text).toContain(`input 0 has a signature by ${alice.publicKey.slice(2)}`);
    expect(text).toMatch(/input 1: .* \(signed\)/);
  });

  test("pays for a game, and a reply for another transaction is refused", async () => {
    const { chain } = simulated("tapscript");
    const elsewhere = async (psbt: string) =>
      (await bob.sign(Proposal.parse(psbt), "simulated")).text;
    const wallet = new Wallet(chain, new PsbtSigner(bob.publicKey, elsewhere));
    expect((await play(wallet, await newGame(wallet), [4])).next).not.toBeNull();
    const stale = new Wallet(chain, new PsbtSigner(bob.publicKey, async () => recorded.psbt.reply));
    expect((await failure(stale.pay(alice.publicKey, 1_000n))).message).toContain(
      "another transaction",
    );
  });
});
