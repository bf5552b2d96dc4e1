// The screen for a link, from the invitation up to the stakes' arrival on the chain.

import { CovenantryError, Proposal, RefusedError, type Wallet } from "covenantry";
import { sats } from "./dom.ts";
import { answerLink, invitationLink, type Link, matchLink } from "./links.ts";
import { matchScreen } from "./match.ts";
import type { Answer, Invitation, MatchRecord } from "./record.ts";
import type { Action, Screen } from "./screen.ts";
import { accept, checkAnswer, countersign, findDeployment, RESERVE } from "./stakes.ts";
import { deadlinesWith, savedMatch, saveMatch } from "./store.ts";

const HOME: Screen = {
  status: "Start a match",
  detail:
    "You send an invitation, and the other player sends back an answer. Then you both stake at once.",
  hasForm: true,
};

function terms({ stake, period }: Invitation): string {
  return `Each player stakes ${sats(stake)}, keeps ${sats(RESERVE)} for fees, and has ${period} blocks for each move.`;
}

export async function screenOf(wallet: Wallet, link: Link, height: number): Promise<Screen> {
  if (link.to === "home") return HOME;
  const saved = savedMatch(link.id);
  const { network } = wallet.provider;
  if (saved?.answer && saved.invitation.network === network) {
    const screen = await signed(wallet, saved.invitation, saved.answer, height);
    if (screen) return screen;
  }
  // The host goes by the saved terms. A guest with nothing at stake may take a corrected link's.
  const isHost = saved?.invitation.host === wallet.publicKey;
  const invitation = link.to === "invitation" && !isHost ? link.invitation : saved?.invitation;
  if (!invitation || (!isHost && invitation.host === wallet.publicKey)) {
    return {
      status: "Not your match",
      detail: "Open this link in the browser that made the invitation.",
    };
  }
  const stranger = [saved?.invitation, invitation].find((it) => it && it.network !== network);
  if (stranger) {
    const detail = `This match is on the ${stranger.network} network, and your server on the ${network} one.`;
    return { status: "Another network", detail };
  }
  if (!isHost) return invited(wallet, invitation, saved);
  if (link.to === "answer") return answered(wallet, invitation, link.answer, saved, height);
  return {
    status: "Send this invitation",
    detail: `${terms(invitation)} Open the answer that comes back, in this browser.`,
    share: invitationLink(invitation),
  };
}

function invited(wallet: Wallet, invitation: Invitation, saved: MatchRecord | undefined): Screen {
  const lapse = saved?.answer
    ? " Your earlier answer can no longer be used, and nothing is staked."
    : "";
  const run = async (): Promise<void> => {
    const answer = await accept(wallet, invitation, deadlinesWith(invitation.host));
    saveMatch({ invitation, answer }, saved);
  };
  return {
    status: "You are invited",
    detail: `${terms(invitation)} You play O.${lapse}`,
    action: { label: "Accept", purpose: `Stake ${sats(invitation.stake)}?`, run },
  };
}

async function answered(
  wallet: Wallet,
  invitation: Invitation,
  answer: Answer,
  saved: MatchRecord | undefined,
  height: number,
): Promise<Screen> {
  const refusal = (why: string): Screen => ({
    status: "This answer will not do",
    detail: `Nothing is signed: ${why}.`,
  });
  try {
    checkAnswer(wallet, invitation, answer, height);
  } catch (error) {
    return refusal((error as Error).message);
  }
  if ((await findDeployment(wallet, invitation, answer)) !== "waiting") {
    return refusal("it was withdrawn, or one of you has spent its coins since. Ask for a new one");
  }
  const run = async (): Promise<void> => {
    // Saved before it is sent, so that a closed tab loses nothing. The next look sends it.
    saveMatch({ invitation, answer: await countersign(wallet, invitation, answer) }, saved);
    history.replaceState(null, "", matchLink(invitation.id));
  };
  return {
    status: "Your invitation is accepted",
    detail: `${terms(invitation)} You play X, and must move by block ${answer.deadline}.`,
    action: { label: "Stake and start", purpose: `Stake ${sats(invitation.stake)}?`, run },
  };
}

/** A match for which this player has signed, unless its stakes can no longer be sent. */
async function signed(
  wallet: Wallet,
  invitation: Invitation,
  answer: Answer,
  height: number,
): Promise<Screen | null> {
  const first = await findDeployment(wallet, invitation, answer);
  if (first === "lapsed") return null;
  if (first !== "waiting") return matchScreen(wallet, first, height);

  // A signature cannot be taken back, but its coins can.
  const action: Action = {
    label: "Withdraw",
    purpose: "Move your coins, so that the stakes cannot be sent?",
    run: () => wallet.sweep(),
  };
  const left = answer.deadline - height;
  if (invitation.host !== wallet.publicKey) {
    const danger = "a host who starts much later can take the pot on time at once";
    if (left <= 0)
      return {
        status: "Withdraw your answer now",
        detail: `The match has not started, and ${danger}.`,
        action,
      };
    return {
      status: "Send this answer back",
      detail: `The match starts when the host opens it. If that has not happened by block ${answer.deadline}, withdraw: ${danger}.`,
      share: answerLink(invitation.id, answer),
      action,
    };
  }
  if (left < invitation.period / 4) {
    const detail = "The stakes never reached the chain, and your first turn is nearly over.";
    return { status: "Too late to start", detail, action };
  }
  try {
    await wallet.provider.broadcast(Proposal.parse(answer.proposal));
  } catch (error) {
    if (!(error instanceof CovenantryError) || error.code === "connection") throw error;
    const why = error instanceof RefusedError ? error.title : error.message;
    const detail = `Nothing is staked: ${why}. Withdraw, and ask for a new answer.`;
    return { status: "The chain refuses the stakes", detail, action };
  }
  return { status: "Sending the stakes…", detail: terms(invitation) };
}
