import { Proposal, type Review } from "./proposal.js";
import { Queue } from "./queue.js";
import { ask, Handle } from "./runtime.js";
import { Key } from "./signers/key.js";
import type { Signer } from "./signers/signer.js";
import type { PubKey } from "./types.js";
import type { Wallet } from "./wallet.js";

/** @internal */
export interface DraftData {
  handle: number;
  fee: bigint;
  /** The keys that must sign, other than those of a deployment's other parties. */
  keys: PubKey[];
  /** Whether the contracts' source allows it. */
  isAllowed: boolean;
}

/** @internal */
export interface Purpose<T> {
  action: Review["action"];
  /** Those among the arguments. */
  signers: readonly Signer[];
  /** Reads what the runtime says of the accepted transaction. */
  result(sent: never): T;
}

/** A transaction with its coins and fee settled. The wallet's later drafts keep clear of its coins. */
export class Draft<T> {
  readonly fee: bigint;
  readonly #wallet: Wallet;
  readonly #purpose: Purpose<T>;
  readonly #handle: Handle;
  readonly #isAllowed: boolean;
  readonly #steps = new Queue();
  /** Those who have yet to sign. */
  readonly #signers = new Map<PubKey, Signer>();
  #isApproved = false;
  #sent: { result: T } | undefined;

  /** @internal */
  constructor(wallet: Wallet, data: DraftData, purpose: Purpose<T>) {
    this.fee = data.fee;
    this.#wallet = wallet;
    this.#purpose = purpose;
    this.#handle = new Handle(data.handle);
    this.#isAllowed = data.isAllowed;
    for (const signer of [wallet.signer, ...purpose.signers]) {
      const key = signer.publicKey.toLowerCase();
      if (data.keys.includes(key)) this.#signers.set(key, signer);
    }
  }

  /** What the wallet's owner would sign. */
  review(): Review {
    const review = this.export().review(this.#wallet.publicKey, this.#wallet.provider.network);
    return { ...review, action: this.#purpose.action };
  }

  /**
   * Asks for approval, and then has the wallet's signer and those in the arguments sign. A call that
   * its contract refuses throws before anyone is asked.
   */
  sign(): Promise<void> {
    return this.#steps.add(() => this.#sign());
  }

  /** For the other parties, with the signatures so far. */
  export(): Proposal {
    return new Proposal(ask("draft.export", { draft: this.#handle }), this.#wallet.provider.target);
  }

  /** Takes the signatures from an exported copy, once it has verified them. */
  import(signed: Proposal): void {
    ask("draft.import", { draft: this.#handle, proposal: signed.text });
  }

  /** Signs if that is still to do, and broadcasts. It is safe to repeat, as after a lost connection. */
  send(): Promise<T> {
    return this.#steps.add(async () => {
      if (!this.#sent) {
        await this.#sign();
        const sent = await this.#wallet.provider.send<never>("draft.send", { draft: this.#handle });
        this.#sent = { result: this.#purpose.result(sent) };
      }
      return this.#sent.result;
    });
  }

  /** Frees its coins for other drafts. It cannot be used afterwards. */
  discard(): void {
    this.#handle.release();
  }

  async #sign(): Promise<void> {
    const draft = this.#handle;
    if (!this.#isApproved) {
      if (!this.#isAllowed) {
        const keys = [...this.#signers.values()].filter((signer) => signer instanceof Key);
        ask("draft.rehearse", { draft, keys: keys.map((key) => key.handle) });
      }
      await this.#wallet.approve(() => this.review());
      this.#isApproved = true;
    }
    for (const [key, signer] of this.#signers) {
      if (signer instanceof Key) {
        ask("draft.sign", { draft, key: signer.handle });
      } else {
        this.import(await signer.sign(this.export(), this.#wallet.provider.network));
      }
      this.#signers.delete(key);
    }
  }
}
