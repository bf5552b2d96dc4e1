// A match as the chain has it. The page decides nothing: it reads who won from the payout.

import type { Instance, Provider, Receipt } from "covenantry";
import type { Wager } from "../contract/wager.ts";

export type Mark = "X" | "O";

export interface Step {
  readonly txid: string;
  readonly by: Mark | null;
  /** What was done, such as "took the centre". */
  readonly deed: string;
}

export interface Play {
  /** 0 for an empty cell, 1 for X and 2 for O. */
  readonly board: readonly number[];
  readonly steps: readonly Step[];
  /** The unspent coin, until the match ends. */
  readonly current: Instance<Wager> | null;
  /** The call that ended it. */
  readonly last: Receipt<Wager> | null;
}

export const CELLS = [
  "top left",
  "top middle",
  "top right",
  "middle left",
  "centre",
  "middle right",
  "bottom left",
  "bottom middle",
  "bottom right",
];

export function toMove(coin: Instance<Wager>): Mark {
  return coin.state.is_alice_turn ? "X" : "O";
}

export function other(mark: Mark): Mark {
  return mark === "X" ? "O" : "X";
}

export async function readPlay(provider: Provider, first: Instance<Wager>): Promise<Play> {
  const { calls, current } = await first.follow(provider);
  const steps: Step[] = [{ txid: first.outpoint.slice(0, 64), by: null, deed: "staked" }];
  let coin = first;
  let board: readonly number[] = first.state.board;
  for (const call of calls) {
    const { txid } = call;
    const mover = toMove(coin);
    if (call.method === "move") {
      // The last move leaves no coin to read the board from.
      board = call.next?.state.board ?? board.with(call.args.n, mover === "X" ? 1 : 2);
      steps.push({ txid, by: mover, deed: `took the ${CELLS[call.args.n]}` });
    } else if (call.method === "forfeit") {
      steps.push({ txid, by: other(mover), deed: "claimed the pot" });
    } else {
      steps.push({ txid, by: null, deed: "called it off" });
    }
    coin = call.next ?? coin;
  }
  return { board, steps, current, last: current ? null : (calls.at(-1) ?? null) };
}
