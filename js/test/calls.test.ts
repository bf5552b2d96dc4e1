import { Artifact, FundsError, Key, Proposal, RefusedError, ValueError, Wallet } from "covenantry";
import type { Review, Signer } from "covenantry";
import { describe, expect, test, vi } from "vitest";
import { OracleBet } from "./built/OracleBet.js";
import { Stall } from "./built/Stall.js";
import { Stipend } from "./built/Stipend.js";
import { TicTacToe } from "./built/TicTacToe.js";
import { Wager } from "./built/Wager.js";
import { alice, artifactText, balanceOf, bob, failure, load, newGame } from "./stage.js";
import { play, players, simulated, START, TARGETS } from "./stage.js";

describe.each(TARGETS)("on %s", (target) => {
  test("a line takes the pot, and a stranger can follow the game from its outpoint", async () => {
    const { chain, wallet } = simulated(target);
    const game = await newGame(wallet);
    const won = await play(wallet, game, [0, 3, 1, 4, 8, 5]);
    expect(won.next).toBeNull();
    expect(won.payouts).toMatchObject([{ value: 10_000n }]);
    expect(await balanceOf(chain, bob)).toBe(1_010_000n);

    const seen = await load("TicTacToe", TicTacToe, target).attach(chain, players, game.outpoint);
    const { calls, current } = await seen.follow(chain);
    expect(calls.map((call) => call.args.n)).toEqual([0, 3, 1, 4, 8, 5]);
    expect(calls[1]).toMatchObject({ fee: null, args: { player_sig: { by: bob.publicKey } } });
    expect(current).toBeNull();
  });

  test("a refusal has the check, the source line and the values", async () => {
    const { wallet } = simulated(target);
    const { next } = await play(wallet, await newGame(wallet), [4]);
    const taken = await failure<RefusedError>(play(wallet, next!, [4]));
    expect(taken).toBeInstanceOf(RefusedError);
    expect(taken).toMatchObject({ reason: "script", rule: "check", check: "cell is empty" });
    expect(taken.source?.file).toBe("src/contracts/tictactoe_compact.rs");
    expect(taken.source?.text).toContain('.check("cell is empty"');
    expect(taken.message).toMatch(
      /^the check .* failed\n {2}--> src.*\n {3}\| \.check.*\n {3}= `1 == 0`/,
    );
    expect(taken.values).toEqual({ "args.n": 4, "state.board": [0, 0, 0, 0, 1, 0, 0, 0, 0] });

    const early = await failure(wallet.call(next!, "move", { player_sig: alice, n: 0 }));
    expect(early).toMatchObject({ check: "player signed" });
    expect(await failure(play(wallet, next!, [9]))).toMatchObject({
      rule: "argument",
      values: { args: { n: 9 } },
    });
  });

  test("two parties stake through a proposal, and call it off through another", async () => {
    const { chain, wallet } = simulated(target);
    const [wager, other] = [load("Wager", Wager, target), new Wallet(chain, bob)];
    const [props, state] = [
      { ...players, period: 6 },
      { ...START, deadline: 1_010 },
    ];
    const stakes = [{ publicKey: bob.publicKey, value: 5_000n }];
    const draft = await wallet.draftDeployment(wager, { props, state, value: 10_000n }, stakes);
    await draft.sign();
    const offer = Proposal.parse(draft.export().text);
    expect(await failure(chain.broadcast(offer))).toMatchObject({ code: "signature" });
    expect(wager.readDeployment(offer, props, state)).toBe(10_000n);
    expect(() => wager.readDeployment(offer, props, { ...state, deadline: 1 })).toThrow(
      "another state",
    );
    expect(offer.review(bob.publicKey, chain.network).gain).toBe(-5_000n);

    const txid = await chain.broadcast(await other.sign(offer));
    expect(await failure(other.sign(offer))).toMatchObject({
      message: expect.stringContaining("no coin"),
    });
    const game = await wager.attach(chain, props, `${txid}:0`);
    expect(await chain.coins(wager.locking(props))).toMatchObject([{ outpoint: game.outpoint }]);

    const cancel = await wallet.draftCall(game, "cancel", {
      alice_sig: alice,
      bob_sig: { by: bob.publicKey },
    });
    expect(await failure(cancel.send())).toMatchObject({ code: "signature" });
    cancel.import(await other.sign(cancel.export()));
    expect((await cancel.send()).payouts.map((payout) => payout.value)).toEqual([5_000n, 5_000n]);
  });

  test("a forfeit waits for its deadline", async () => {
    const { chain, wallet } = simulated(target);
    const terms = {
      props: { ...players, period: 6 },
      state: { ...START, deadline: 1_010 },
      value: 10_000n,
    };
    const game = await wallet.deploy(load("Wager", Wager, target), terms);
    const forfeit = () => wallet.call(game, "forfeit", { waiting_sig: bob });
    expect(await failure(forfeit())).toMatchObject({ reason: "ledger", rule: "time-lock" });
    chain.mine(1_010 - (await chain.tip()).height);
    expect((await forfeit()).next).toBeNull();
  });
});

describe("approval", () => {
  test("shows the payees and the fee, and a no signs nothing", async () => {
    const { chain } = simulated();
    const signer: Signer = { publicKey: alice.publicKey, sign: vi.fn() };
    const approve = vi.fn((review: Review) => review.fee === 0n);
    const wallet = new Wallet(chain, signer, { approve });
    expect(await failure(wallet.pay(bob.publicKey, 2_000n))).toMatchObject({ code: "declined" });
    expect(signer.sign).not.toHaveBeenCalled();

    const [review] = approve.mock.calls[0]!;
    expect(review).toMatchObject({ action: "pay", gain: -2_000n - review.fee });
    expect(review.outputs).toMatchObject([
      { address: new Wallet(chain, bob).address, value: 2_000n, isOwn: false },
      { address: wallet.address, isOwn: true },
    ]);
  });

  test("is asked for the payment that a new token category needs", async () => {
    const { chain, wallet } = simulated();
    await wallet.pay(bob.publicKey, 2_000n);
    const approve = vi.fn((review: Review) => review.fee < 1_000n);
    await newGame(new Wallet(chain, alice, { approve }));
    expect(approve.mock.calls.map(([review]) => review.action)).toEqual(["prepare", "deploy"]);
  });

  test("is not asked for a call that the contract refuses, and nor is a wallet", async () => {
    const { chain, wallet } = simulated();
    const { next } = await play(wallet, await newGame(wallet), [4]);
    const [approve, sign] = [vi.fn(), vi.fn()];
    const remote = { publicKey: bob.publicKey, sign };
    const call = new Wallet(chain, remote, { approve }).call(next!, "move", {
      player_sig: remote,
      n: 4,
    });
    expect(await failure(call)).toMatchObject({ check: "cell is empty" });
    expect([approve.mock.calls, sign.mock.calls]).toEqual([[], []]);
  });
});

test("a wallet's payments take turns, and of two moves from one coin the second is refused", async () => {
  const { chain, wallet } = simulated();
  const game = await newGame(wallet);
  await Promise.all([1, 2, 3].map(() => wallet.pay(bob.publicKey, 1_000n)));
  expect(await balanceOf(chain, bob)).toBe(1_003_000n);
  const [, second] = await Promise.all([play(wallet, game, [0]), failure(play(wallet, game, [1]))]);
  expect(second).toMatchObject({ code: "refused", reason: "coin-taken" });
});

test("a sweep leaves nothing behind", async () => {
  const { chain, wallet } = simulated("tapscript");
  await play(wallet, await newGame(wallet), [0, 3, 1, 4, 2]);
  const held = await wallet.balance();
  await wallet.sweep(bob.publicKey);
  expect(await wallet.balance()).toBe(0n);
  expect(await balanceOf(chain, bob)).toBeGreaterThan(1_000_000n + held - 1_000n);
});

test("a draft is sent once, however often it is asked to be", async () => {
  const { chain, wallet } = simulated();
  const draft = await wallet.draftPayment(bob.publicKey, 1_000n);
  const [first, second] = await Promise.all([draft.send(), draft.send()]);
  expect([first, await balanceOf(chain, bob)]).toEqual([second, 1_001_000n]);
  expect(await chain.status(first)).toEqual({ stage: "confirmed", height: 1_001 });
});

test("wide integers, enums, bytes and nested arrays come back as they went in", async () => {
  const { wallet } = simulated();
  const props = {
    code: "c0ffee00",
    grid: [
      [true, false],
      [false, true],
    ],
  } as const;
  const stall = await wallet.deploy(load("Stall", Stall), {
    props,
    state: { left: 9, takings: -1n },
    value: 1_000n,
  });
  const { next, events } = await wallet.call(stall, "buy", { size: "Large", price: 2n ** 89n });
  expect(next).toMatchObject({ props, state: { left: 8, takings: 2n ** 89n - 1n } });
  expect(events).toEqual([{ name: "Sold", fields: { size: "Large", left: 8 } }]);
  const free = await failure(wallet.call(next!, "buy", { size: "Small", price: -(2n ** 70n) }));
  expect(free).toMatchObject({ values: { "args.price": -(2n ** 70n) } });
});

test("a coin that pays its own fee needs no money of the caller's", async () => {
  const { chain, wallet } = simulated();
  const props = { payee: bob.publicKey, amount: 2_000, period: 10, max_fee: 900 };
  const stipend = await wallet.deploy(load("Stipend", Stipend), {
    props,
    state: { due: 900 },
    value: 50_000n,
  });
  const paid = await new Wallet(chain, Key.random()).call(stipend, "pay", {}, { fee: 800n });
  expect([paid.fee, paid.next?.value]).toEqual([800n, 47_200n]);
});

test("a key signs data as an oracle", async () => {
  const { wallet } = simulated();
  const [oracle, event] = [Key.random(), "ab".repeat(32)];
  const props = {
    oracle: oracle.publicKey,
    event,
    strike: 5,
    over: bob.publicKey,
    under: alice.publicKey,
    deadline: 2_000,
  };
  const bet = await wallet.deploy(load("OracleBet", OracleBet), {
    props,
    state: {},
    value: 5_000n,
  });
  const oracle_sig = oracle.signData(`${event}07000000`);
  expect(await failure(wallet.call(bet, "settle", { price: 6, oracle_sig }))).toMatchObject({
    check: "oracle attested",
  });
  expect((await wallet.call(bet, "settle", { price: 7, oracle_sig })).next).toBeNull();
});

test("a key is restored from its text, and no error or log shows the secret", () => {
  const key = Key.random();
  expect(key.publicKey).not.toBe(Key.random().publicKey);
  expect(Key.fromWif(key.toWif()).publicKey).toBe(key.publicKey);
  expect(JSON.stringify(key)).not.toContain(key.toWif());
  const damaged = key.toWif().slice(0, -1);
  expect(() => Key.fromWif(damaged)).toThrow(ValueError);
  expect(() => Key.fromWif(damaged)).not.toThrow(damaged);
});

describe("bad input", () => {
  const cycle: Record<string, unknown> = {};
  cycle.n = cycle;

  test.each([
    [{ player_sig: alice }, "Move.n"],
    [{ player_sig: alice, n: 1, m: 2 }, "Move.m"],
    [{ player_sig: alice, n: "one" }, "Move.n"],
    [{ player_sig: alice, n: 0.5 }, "args.n"],
    [{ player_sig: alice, n: NaN }, "args.n"],
    [{ player_sig: new Uint8Array(64), n: 1 }, "args.player_sig"],
    [cycle, "args"],
    [undefined, "Move.player_sig"],
  ])("arguments %# name the part at fault", async (args, path) => {
    const { wallet } = simulated();
    const error = await failure(wallet.call(await newGame(wallet), "move", args as never));
    expect(error).toBeInstanceOf(ValueError);
    expect(error).toMatchObject({ path });
  });

  test.each([5, -1n, 2n ** 64n, undefined])("%s is no amount", async (value) => {
    const paying = simulated().wallet.pay(bob.publicKey, value as bigint);
    expect(await failure(paying)).toMatchObject({ code: "value", path: "value" });
  });

  test("each other mistake has its code", async () => {
    const { chain, wallet } = simulated();
    const game = await newGame(wallet);
    const swapped = { alice: bob.publicKey, bob: alice.publicKey };
    const outcomes = [
      game.artifact.attach(chain, swapped, game.outpoint),
      game.artifact.attach(chain, players, "nowhere"),
      game.follow(simulated("opcat").chain),
      wallet.call(game, "resign" as never, {} as never),
      wallet.pay(simulated("tapscript").wallet.address, 1_000n),
      wallet.callTogether(),
      new Wallet(chain, alice, { feeCeiling: 10n }).pay(bob.publicKey, 1_000n),
    ];
    const codes = await Promise.all(outcomes.map(async (outcome) => (await failure(outcome)).code));
    expect(codes).toEqual([
      "not-an-instance",
      "value",
      "invalid",
      "invalid",
      "invalid",
      "value",
      "unsafe",
    ]);
  });

  test("a payer who is short is told by how much", async () => {
    const error = await failure<FundsError>(simulated().wallet.pay(bob.publicKey, 2_000_000n));
    expect(error).toBeInstanceOf(FundsError);
    expect([error.payer, error.missing / 1_000n]).toEqual([alice.publicKey, 1_000n]);
  });

  test("an artifact that is damaged, or has other types, does not load", () => {
    const text = artifactText("TicTacToe");
    expect(Artifact.load(JSON.parse(text), TicTacToe).name).toBe("TicTacToe");
    expect(() => Artifact.load(text, Wager)).toThrow("run `covenantry types` again");
    for (const damaged of [
      "",
      text.slice(0, 900),
      text.replace("cell is empty", "cell is full"),
      "[".repeat(100_000),
    ]) {
      expect(() => Artifact.load(damaged)).toThrow(expect.objectContaining({ code: "artifact" }));
    }
  });
});
