// Compiled by types.test.ts, and never run. Each marked line must be an error, and no other.

import type { Artifact, Instance, Key, Wallet } from "covenantry";
import type { Stall } from "./built/Stall.js";
import type { Wager } from "./built/Wager.js";

declare const wallet: Wallet;
declare const key: Key;
declare const game: Instance<Wager>;
declare const stalls: Artifact<Stall>;
declare const stall: Instance<Stall>;

const receipt = await wallet.call(game, "move", { player_sig: key, n: 4 });
// @ts-expect-error There is no such method.
await wallet.call(game, "resign", {});
// @ts-expect-error The arguments are another method's.
await wallet.call(game, "move", { waiting_sig: key });
// @ts-expect-error An argument is missing.
await wallet.call(game, "move", { player_sig: key });
// @ts-expect-error An argument is unknown.
await wallet.call(game, "move", { player_sig: key, n: 4, m: 5 });
// @ts-expect-error A narrow integer is a number.
await wallet.call(game, "move", { player_sig: key, n: 4n });
// @ts-expect-error A public key is no signature.
await wallet.call(game, "move", { player_sig: key.publicKey, n: 4 });
// @ts-expect-error A wide integer is a bigint.
await wallet.call(stall, "buy", { size: "Small", price: 1 });
// @ts-expect-error There is no such variant.
await wallet.call(stall, "buy", { size: "Huge", price: 1n });

const { props, state } = stall;
const [row] = props.grid;
await wallet.deploy(stalls, { props: { ...props, grid: [row, [true, true]] }, state, value: 1n });
// @ts-expect-error The array is too short.
await wallet.deploy(stalls, { props: { ...props, grid: [row, [true]] }, state, value: 1n });
// @ts-expect-error The state is another contract's.
await wallet.deploy(stalls, { props, state: game.state, value: 1n });
// @ts-expect-error An amount is a bigint.
await wallet.deploy(stalls, { props, state, value: 1 });

// @ts-expect-error The method is not known yet.
console.log(receipt.args.n);
if (receipt.method === "move") console.log(receipt.args.n satisfies number);

const [bought, moved] = await wallet.callTogether(
  stall.prepare("buy", { size: "Large", price: 1n }),
  game.prepare("forfeit", { waiting_sig: null }),
);
console.log(bought.events[0]?.fields.size satisfies "Small" | "Large" | undefined);
// @ts-expect-error Each receipt is of its own contract.
console.log(moved.next?.state.takings);
