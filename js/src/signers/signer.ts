import { CovenantryError, messageOf } from "../errors.js";
import type { Proposal } from "../proposal.js";
import type { Network, PubKey, Target } from "../types.js";

/** The holder of one private key. What it gives back is verified before it is used. */
export interface Signer {
  readonly publicKey: PubKey;
  /** Signs each coin that the key owns, and each argument that names it. */
  sign(proposal: Proposal, network: Network): Promise<Proposal>;
}

/** @internal */
export function checkTarget(proposal: Proposal, target: Target): void {
  if (proposal.target !== target) {
    throw new CovenantryError(
      "invalid",
      `the transaction is for ${proposal.target}, not ${target}`,
    );
  }
}

/** @internal Wallets have no common way to tell a "no" from a failure, so each error is a "no". */
export async function fromWallet(request: () => Promise<unknown>): Promise<string> {
  let reply;
  try {
    reply = await request();
  } catch (cause) {
    throw new CovenantryError("declined", `the wallet declined: ${messageOf(cause)}`, { cause });
  }
  if (typeof reply !== "string") throw new CovenantryError("declined", "the wallet gave no answer");
  return reply;
}
