import { createHash } from "node:crypto";
import { type Key, Wallet } from "covenantry";
import { expect, test } from "vitest";
import { Minter } from "./built/Minter.js";
import { Order } from "./built/Order.js";
import { Token } from "./built/Token.js";
import { alice, bob, failure, load, simulated } from "./stage.js";

const ownerOf = (key: Key) => createHash("sha256").update(key.publicKey, "hex").digest("hex");

test("a buyer fills an order, in one transaction with the tokens that it owns", async () => {
  const { chain, wallet } = simulated();
  const tokens = load("Token", Token);
  const contract = tokens.locking({}).id;
  const minters = load("Minter", Minter);
  const terms = { token: contract, issuer: alice.publicKey, cap: 1_000n };
  const minter = await wallet.deploy(minters, {
    props: terms,
    state: minters.initialState!,
    value: 1_000n,
  });
  const order = await wallet.deploy(load("Order", Order), {
    props: { contract, token: minter.name! },
    state: { seller: alice.publicKey, price: 600n, left: 100n },
    value: 1_000n,
  });
  const coin = { owner: order.name!, amount: 100n };
  const mint = await wallet.call(minter.paying(tokens, {}), "mint", { sig: alice, coin });
  const [stock] = mint.minted(tokens, {});

  const fill = (rest: string) =>
    new Wallet(chain, bob).callTogether(
      order.prepare("fill", {}),
      stock!.prepare("transfer", {
        key: bob.publicKey,
        sig: bob,
        to: [
          { owner: rest, amount: 70n },
          { owner: ownerOf(bob), amount: 30n },
        ],
        burnt: 0n,
      }),
    );
  expect(await failure(fill(ownerOf(bob)))).toMatchObject({ check: "the rest stays" });
  const [filled, moved] = await fill(order.name!);
  expect(filled).toMatchObject({
    txid: moved.txid,
    next: { state: { left: 70n } },
    payouts: [{ value: 18_000n, address: wallet.address }],
    events: [{ name: "Sold", fields: { tokens: 30n } }],
  });
  expect(moved.successors.map((each) => each.state.amount)).toEqual([70n, 30n]);
  const found = await tokens.find(chain, {}, minter.name!);
  expect(found.map((each) => each.state.amount).sort()).toEqual([30n, 70n]);
});
