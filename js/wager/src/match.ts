// The screens of a match whose stakes are on the chain.

import type { Instance, Wallet } from "covenantry";
import type { Wager } from "../contract/wager.ts";
import { sats } from "./dom.ts";
import { CELLS, type Mark, other, type Play, readPlay, toMove } from "./play.ts";
import type { Action, Screen } from "./screen.ts";

export async function matchScreen(
  wallet: Wallet,
  first: Instance<Wager>,
  height: number,
): Promise<Screen> {
  const play = await readPlay(wallet.provider, first);
  const mark = first.props.alice === wallet.publicKey ? "X" : "O";
  const screen = play.current
    ? running(wallet, play.current, mark, height)
    : ended(wallet, play, first.value);
  return { ...screen, play, mark };
}

function running(wallet: Wallet, coin: Instance<Wager>, mark: Mark, height: number): Screen {
  const { board, deadline } = coin.state;
  const isLate = height >= deadline;
  const pot = `The pot is ${sats(coin.value)}.`;
  if (toMove(coin) === mark) {
    const clock = isLate
      ? `You are late, so ${other(mark)} can claim it.`
      : `Move before block ${deadline}.`;
    const move = (n: number): Action | string =>
      board[n] !== 0
        ? `The ${CELLS[n]} is taken.`
        : {
            label: "Move",
            purpose: `Put ${mark} in the ${CELLS[n]}?`,
            run: () => wallet.call(coin, "move", { player_sig: wallet.signer, n }),
          };
    return { status: `Your move, as ${mark}`, detail: `${pot} ${clock}`, move };
  }
  const claim: Action = {
    label: "Claim the pot",
    purpose: `Claim ${sats(coin.value)}?`,
    run: () => wallet.call(coin, "forfeit", { waiting_sig: wallet.signer }),
  };
  return {
    status: isLate ? `${other(mark)} is out of time` : `Waiting for ${other(mark)}`,
    detail: `${pot} ${isLate ? "Claim it before a late move comes." : `You can claim it from block ${deadline}.`}`,
    action: isLate ? claim : undefined,
    move: () => "It is not your turn.",
  };
}

function ended(wallet: Wallet, { last }: Play, pot: bigint): Screen {
  // A move also pays the waiting player a small notice, which is no share of the pot.
  const shares = last?.payouts.filter(({ value }) => value >= pot / 2n) ?? [];
  const own = shares.find(({ address }) => address === wallet.address)?.value;
  const how = last?.method === "forfeit" ? " on time" : "";
  const even = last?.method === "cancel" ? "Called off" : "A draw";
  return {
    status: shares.length > 1 ? even : own ? `You won${how}` : `You lost${how}`,
    detail: own
      ? `The contract paid you ${sats(own)}.`
      : `The contract paid ${sats(pot)} to the other player.`,
    move: () => "The match is over.",
  };
}
