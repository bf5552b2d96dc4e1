// What the page shows for a link, worked out from what is saved and what the chain has.

import { type Instance, Proposal, type Wallet } from "covenantry";
import type { Wager } from "../contract/wager.ts";
import { sats } from "./dom.ts";
import { answerLink, invitationLink, type Link, matchLink } from "./links.ts";
import { CELLS, type Mark, other, type Play, readPlay, toMove } from "./play.ts";
import type { Answer, Invitation } from "./record.ts";
import { accept, checkAnswer, countersign, findDeployment, withdraw } from "./stakes.ts";
import { savedMatch, saveMatch } from "./store.ts";

/** Something that the player can sign. */
export interface Action {
  readonly label: string;
  /** The question that the player is asked before signing. */
  readonly purpose: string;
  readonly run: () => Promise<unknown>;
}

export interface Screen {
  readonly status: string;
  readonly detail: string;
  readonly hasForm?: boolean;
  /** A link to send to the other player. */
  readonly share?: string;
  readonly action?: Action;
  readonly play?: Play;
  readonly mark?: Mark;
  /** The move on a cell, or why there is none. */
  readonly move?: (cell: number) => Action | string;
}

const HOME: Screen = {
  status: "Start a match",
  detail:
    "You send an invitation, and the other player sends back an answer. Then you both stake at once.",
  hasForm: true,
};

function terms({ stake, period }: Invitation): string {
  return `Each player stakes ${sats(stake)}, and has ${period} blocks for each move. Keep 8,000 sats more for the fees of your moves.`;
}

export async function screenOf(wallet: Wallet, link: Link, height: number): Promise<Screen> {
  if (link.to === "home") return HOME;
  const saved = savedMatch(link.id);
  const invitation = saved?.invitation ?? (link.to === "invitation" ? link.invitation : undefined);
  if (!invitation) {
    return {
      status: "Not your match",
      detail: "Open this link in the browser that made the invitation.",
    };
  }
  const { network } = wallet.provider;
  if (invitation.network !== network) {
    const detail = `This match is on the ${invitation.network} network, and your server on the ${network} one.`;
    return { status: "Another network", detail };
  }
  const isHost = invitation.host === wallet.publicKey;
  if (saved?.answer) {
    const screen = await staked(wallet, invitation, saved.answer, height);
    if (screen) return screen;
  }
  if (!isHost) return invited(wallet, invitation, saved?.answer !== undefined);
  if (link.to === "answer" && link.answer.guest !== wallet.publicKey) {
    return answered(wallet, invitation, link.answer, height);
  }
  return {
    status: "Send this invitation",
    detail: `${terms(invitation)} Open the answer that comes back, in this browser.`,
    share: invitationLink(invitation),
  };
}

function invited(wallet: Wallet, invitation: Invitation, hasLapsed: boolean): Screen {
  const lapse = hasLapsed
    ? " Your earlier answer can no longer be used, and nothing is staked."
    : "";
  return {
    status: "You are invited",
    detail: `${terms(invitation)} You play O.${lapse}`,
    action: {
      label: "Accept",
      purpose: `Stake ${sats(invitation.stake)}?`,
      run: async () => saveMatch({ invitation, answer: await accept(wallet, invitation) }),
    },
  };
}

function answered(wallet: Wallet, invitation: Invitation, answer: Answer, height: number): Screen {
  try {
    checkAnswer(wallet, invitation, answer, height);
  } catch (error) {
    return {
      status: "This answer will not do",
      detail: `Nothing is signed: ${(error as Error).message}.`,
    };
  }
  const run = async (): Promise<void> => {
    // Saved before it is sent, so that a closed tab loses nothing. The next look sends it.
    saveMatch({ invitation, answer: await countersign(wallet, invitation, answer) });
    history.replaceState(null, "", matchLink(invitation.id));
  };
  return {
    status: "Your invitation is accepted",
    detail: `${terms(invitation)} You play X, and must move by block ${answer.deadline}.`,
    action: { label: "Stake and start", purpose: `Stake ${sats(invitation.stake)}?`, run },
  };
}

/** A match for which this player has signed, unless its stakes can no longer be sent. */
async function staked(
  wallet: Wallet,
  invitation: Invitation,
  answer: Answer,
  height: number,
): Promise<Screen | null> {
  const isHost = invitation.host === wallet.publicKey;
  const first = await findDeployment(wallet, invitation, answer);
  if (first === "lapsed") return null;
  if (first !== "waiting") {
    const [play, mark] = [await readPlay(wallet.provider, first), isHost ? "X" : "O"] as const;
    const screen = play.current
      ? running(wallet, play.current, mark, height)
      : ended(wallet, play, first.value);
    return { ...screen, play, mark };
  }
  // Late stakes would start a match that the host has already lost on time.
  if (isHost && answer.deadline - height < invitation.period / 4)
    return revocable(
      wallet,
      answer,
      "Too late to start",
      "The stakes never reached the chain, and your first turn is nearly over.",
    );
  if (isHost) {
    await wallet.provider.broadcast(Proposal.parse(answer.proposal));
    return { status: "Sending the stakes…", detail: terms(invitation) };
  }
  const detail = `The match starts when the host opens it. If that has not happened by block ${answer.deadline}, withdraw: a late start would eat into your own turn.`;
  return {
    ...revocable(wallet, answer, "Send this answer back", detail),
    share: answerLink(invitation.id, answer),
  };
}

function revocable(wallet: Wallet, answer: Answer, status: string, detail: string): Screen {
  const purpose = "Move your coins, so that the stakes cannot be sent?";
  return {
    status,
    detail,
    action: { label: "Withdraw", purpose, run: () => withdraw(wallet, answer) },
  };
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
