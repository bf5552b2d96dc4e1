import type { Proposal } from "../proposal.js";
import { Queue } from "../queue.js";
import { askOver, type Carrier, Handle } from "../runtime.js";
import { checkTarget } from "../signers/signer.js";
import type { Coin, Hex, Network, Outpoint, Target, Txid } from "../types.js";

export interface Tip {
  /** The last block's height. The next block may hold lock times up to this. */
  readonly height: number;
  /** Its median time past, in Unix seconds. The next block may hold lock times below this. */
  readonly medianTime: number;
}

export type Status =
  | { readonly stage: "unknown" | "unconfirmed" }
  | { readonly stage: "confirmed"; readonly height: number };

export interface Limits {
  /** Milliseconds that one attempt at a request may take: 30,000 unless given. */
  readonly timeout?: number;
  /** How often a request is repeated after a lost connection or a busy server: 3 unless given. */
  readonly retries?: number;
  /** The most that a broadcast may pay in fees: 1,000,000 unless given. */
  readonly feeCeiling?: bigint;
}

/** @internal */
export const DEFAULT_TIMEOUT = 30_000;

/** @internal */
export interface ProviderData {
  handle: number;
  target: Target;
  network: Network;
}

/** A chain. Every answer includes unconfirmed transactions. */
export abstract class Provider {
  readonly target: Target;
  readonly network: Network;
  /** @internal */
  readonly handle: Handle;
  readonly #carry: Carrier<never>;
  readonly #broadcasts = new Queue();

  /** @internal */
  protected constructor(data: ProviderData, carry: Carrier<never>) {
    this.target = data.target;
    this.network = data.network;
    this.handle = new Handle(data.handle);
    this.#carry = carry;
  }

  tip(): Promise<Tip> {
    return this.ask("provider.tip");
  }

  /** The unspent coins of an address, of a public key's usual address, or of a locking script. */
  coins(owner: string | { readonly script: Hex }): Promise<Coin[]> {
    return typeof owner === "string"
      ? this.ask("provider.coins", { owner })
      : this.ask("provider.scriptCoins", { script: owner.script });
  }

  /** The coin, unless it is spent or unknown. */
  coin(outpoint: Outpoint): Promise<Coin | null> {
    return this.ask("provider.coin", { outpoint });
  }

  /** The transaction that spends the coin, if there is one. */
  spender(outpoint: Outpoint): Promise<Txid | null> {
    return this.ask("provider.spender", { outpoint });
  }

  status(txid: Txid): Promise<Status> {
    return this.ask("provider.status", { txid });
  }

  /** A transaction's bytes, if the chain has it. */
  transaction(txid: Txid): Promise<Hex | null> {
    return this.ask("provider.transaction", { txid });
  }

  /**
   * Sends a deployment or a payment that every party has signed. It is safe to repeat. A call is
   * sent by its {@link Draft}, which fills the covenants' inputs.
   */
  async broadcast(proposal: Proposal): Promise<Txid> {
    checkTarget(proposal, this.target);
    return this.send("proposal.broadcast", { proposal: proposal.text });
  }

  /** @internal */
  ask<T>(op: string, fields: object = {}): Promise<T> {
    return askOver<T, never>(this.#carry, op, { ...fields, provider: this.handle });
  }

  /** @internal Broadcasts take turns, so that of two that race for a coin only one succeeds. */
  send<T>(op: string, fields: object): Promise<T> {
    return this.#broadcasts.add(() => this.ask(op, fields));
  }
}
