import { ask } from "./runtime.js";
import type { Coin, Network, Output, PubKey, Target } from "./types.js";

/** A transaction as one key's owner should see it before signing. */
export interface Review {
  /**
   * What it is for. `"prepare"` is a payment to oneself that a deployment on Bitcoin Cash may need
   * first. `"sign"` is a proposal that somebody else made.
   */
  readonly action: "call" | "deploy" | "pay" | "sweep" | "prepare" | "sign";
  readonly inputs: readonly (Coin & { readonly isOwn: boolean })[];
  readonly outputs: readonly (Output & { readonly isOwn: boolean })[];
  readonly fee: bigint;
  /** By how much it changes what the key owns. A stake or a fee makes this negative. */
  readonly gain: bigint;
  readonly lockTime: number;
  /** All of that as lines of text, with the signatures that it needs. */
  readonly text: string;
}

/** A transaction that travels to be signed: a PSBT in base 64 on tapscript, and elsewhere JSON. */
export class Proposal {
  /** @internal */
  constructor(
    /** One line, which the Rust library's `Proposal::decode` reads too. */
    readonly text: string,
    readonly target: Target,
  ) {}

  static parse(text: string): Proposal {
    const parsed = ask<{ text: string; target: Target }>("proposal.parse", { proposal: text });
    return new Proposal(parsed.text, parsed.target);
  }

  /** What it means for `publicKey`, if it states its coins truly. {@link Wallet.sign} checks that. */
  review(publicKey: PubKey, network: Network): Review {
    const fields = { proposal: this.text, publicKey, network };
    return { ...ask<Omit<Review, "action">>("proposal.review", fields), action: "sign" };
  }

  toString(): string {
    return this.text;
  }

  /** @internal The copy that an operation makes of it. */
  after(op: string, fields: object): Proposal {
    return new Proposal(ask(op, { ...fields, proposal: this.text }), this.target);
  }
}
