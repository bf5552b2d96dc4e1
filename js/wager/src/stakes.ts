// Getting both stakes onto the chain in one transaction. The guest drafts and signs it, and the
// host checks, signs and sends it. Neither believes anything that the other says.

import {
  Artifact,
  CovenantryError,
  type Deployment,
  type Instance,
  Proposal,
  type Wallet,
} from "covenantry";
import json from "../contract/wager.json?raw";
import { Wager } from "../contract/wager.ts";
import type { Answer, Invitation } from "./record.ts";

export const artifact = Artifact.load(json, Wager);

/** More than the fee of spending one coin, at the usual rate of a satoshi a byte. */
const COIN_FEE = 600n;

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

/** The guest's half. The guest also pays the fee. */
export async function accept(wallet: Wallet, invitation: Invitation): Promise<Answer> {
  const { height } = await wallet.provider.tip();
  const terms = { guest: wallet.publicKey, deadline: height + invitation.period };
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
  // Change that would be dust joins the fee.
  const cost = -proposal.review(wallet.publicKey, wallet.provider.network).gain;
  if (cost > BigInt(invitation.stake) + COIN_FEE)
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
  const { props, state, value } = deploymentOf(invitation, answer);
  try {
    const first = await artifact.attach(provider, props, `${spenders[0]}:0`);
    return first.value === value && first.state.deadline === state.deadline ? first : "lapsed";
  } catch (error) {
    if (error instanceof CovenantryError && error.code === "not-an-instance") return "lapsed";
    throw error;
  }
}

/** A signature cannot be taken back, but its coins can: the guest pays them all to the same wallet. */
export async function withdraw(wallet: Wallet, answer: Answer): Promise<void> {
  const plain = (await wallet.provider.coins(wallet.address)).filter((coin) => !coin.token);
  const value = plain.reduce((sum, coin) => sum + coin.value - COIN_FEE, 0n);
  const draft = await wallet.draftPayment(wallet.address, value);
  try {
    const offered = coinsOf(wallet, answer).map((coin) => coin.outpoint);
    if (!draft.review().inputs.some((coin) => offered.includes(coin.outpoint))) {
      throw new Error("the coins of your answer are spent already");
    }
    await draft.send();
  } finally {
    draft.discard();
  }
}
