// Getting both stakes onto the chain in one transaction. The guest drafts and signs it, and the
// host checks, signs and sends it. Neither believes anything that the other says.

import {
  Artifact,
  CovenantryError,
  type Deployment,
  FundsError,
  type Instance,
  Proposal,
  type Wallet,
} from "covenantry";
import json from "../contract/wager.json?raw";
import { Wager } from "../contract/wager.ts";
import type { Answer, Invitation } from "./record.ts";

export const artifact = Artifact.load(json, Wager);

/** What a player must have left after staking: the fees and notices of five moves, and a claim. */
export const RESERVE = 8_000n;
/** Change below this would be dust, and joins the fee. */
const DUST = 546n;

export function deploymentOf(
  { host, stake, period }: Invitation,
  { guest, deadline }: Omit<Answer, "proposal">,
): Deployment<Wager> {
  return {
    props: { alice: host, bob: guest, period },
    state: { board: [0, 0, 0, 0, 0, 0, 0, 0, 0], is_alice_turn: true, deadline },
    value: 2n * BigInt(stake),
  };
}

/** A player who cannot pay for a move loses the pot on time. */
async function checkMeans(wallet: Wallet, stake: number): Promise<void> {
  const missing = BigInt(stake) + RESERVE - (await wallet.balance());
  if (missing > 0n)
    throw new FundsError("too little for the stake and the moves", wallet.publicKey, missing);
}

/**
 * The guest's half. The guest also pays the fee. Two answers may name the same coins, so each has a
 * deadline that is not among the `taken`, by which the chain's match is told from the other.
 */
export async function accept(
  wallet: Wallet,
  invitation: Invitation,
  taken: readonly number[],
): Promise<Answer> {
  await checkMeans(wallet, invitation.stake);
  const { height } = await wallet.provider.tip();
  const terms = { guest: wallet.publicKey, deadline: height + invitation.period };
  while (taken.includes(terms.deadline)) terms.deadline += 1;
  const stake = { publicKey: invitation.host, value: BigInt(invitation.stake) };
  const draft = await wallet.draftDeployment(artifact, deploymentOf(invitation, terms), [stake]);
  try {
    await draft.sign();
    return { ...terms, proposal: draft.export().text };
  } finally {
    draft.discard();
  }
}

/** It throws unless `answer` makes the match of the host's own `invitation`, at a fair cost and time. */
export function checkAnswer(
  wallet: Wallet,
  invitation: Invitation,
  answer: Answer,
  height: number,
): void {
  const { props, state, value } = deploymentOf(invitation, answer);
  const proposal = Proposal.parse(answer.proposal);
  if (artifact.readDeployment(proposal, props, state) !== value) {
    throw new Error("its pot is not the two stakes");
  }
  const { gain, lockTime } = proposal.review(wallet.publicKey, wallet.provider.network);
  if (lockTime > height) throw new Error("it cannot be sent yet");
  const cost = -gain;
  if (cost > BigInt(invitation.stake) + DUST)
    throw new Error(`it would take ${cost} sats of yours`);
  const left = answer.deadline - height;
  if (left < invitation.period / 2)
    throw new Error("too little is left of your first turn: ask for a new one");
  if (left > invitation.period * 2) throw new Error("its first deadline is too far off");
}

/** The host's half. */
export async function countersign(
  wallet: Wallet,
  invitation: Invitation,
  answer: Answer,
): Promise<Answer> {
  await checkMeans(wallet, invitation.stake);
  checkAnswer(wallet, invitation, answer, (await wallet.provider.tip()).height);
  return { ...answer, proposal: (await wallet.sign(Proposal.parse(answer.proposal))).text };
}

function coinsOf(wallet: Wallet, answer: Answer): { outpoint: string; isOwn: boolean }[] {
  return [
    ...Proposal.parse(answer.proposal).review(wallet.publicKey, wallet.provider.network).inputs,
  ];
}

/** The match's first coin; or that the stakes can still be sent, or never can. */
export async function findDeployment(
  wallet: Wallet,
  invitation: Invitation,
  answer: Answer,
): Promise<Instance<Wager> | "waiting" | "lapsed"> {
  const { provider } = wallet;
  const coins = coinsOf(wallet, answer);
  const spenders = await Promise.all(coins.map(({ outpoint }) => provider.spender(outpoint)));
  if (spenders.every((txid) => txid === null)) return "waiting";
  if (new Set(spenders).size > 1) {
    // The stakes may have arrived between two of those answers.
    const again = await Promise.all(coins.map(({ outpoint }) => provider.spender(outpoint)));
    return new Set(again).size > 1 ? "lapsed" : "waiting";
  }
  // A server that lags may name a transaction that it cannot give yet.
  if ((await provider.transaction(spenders[0] ?? "")) === null) return "waiting";
  const { props, state, value } = deploymentOf(invitation, answer);
  try {
    const first = await artifact.attach(provider, props, `${spenders[0]}:0`);
    return first.value === value && first.state.deadline === state.deadline ? first : "lapsed";
  } catch (error) {
    if (error instanceof CovenantryError && error.code === "not-an-instance") return "lapsed";
    throw error;
  }
}
