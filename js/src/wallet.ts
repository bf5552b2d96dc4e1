import type { Artifact } from "./artifact.js";
import { Draft, type DraftData, type Purpose } from "./draft.js";
import { CovenantryError, ValueError } from "./errors.js";
import { Instance, receiptOf } from "./instance.js";
import type { Call, CallOptions, InstanceData, Receipt, ReceiptData } from "./instance.js";
import type { Proposal, Review } from "./proposal.js";
import type { Provider } from "./providers/provider.js";
import { Queue } from "./queue.js";
import { ask, Handle } from "./runtime.js";
import { checkTarget, type Signer } from "./signers/signer.js";
import type { Abi, Method, PubKey, Txid, Untyped } from "./types.js";
import { encoded } from "./values.js";

export interface WalletOptions {
  /** Asked before anything is signed. Any answer but `true` ends in the error `"declined"`. */
  readonly approve?: (review: Review) => boolean | Promise<boolean>;
  /** Satoshis a virtual byte, in place of the provider's rate. */
  readonly feeRate?: number;
  /** The most that one transaction may pay in fees: 1,000,000 unless given. */
  readonly feeCeiling?: bigint;
}

export interface Deployment<C extends Abi = Untyped> {
  readonly props: C["props"];
  readonly state: C["state"];
  /** The satoshis to lock. */
  readonly value: bigint;
}

type Calls<T extends readonly Abi[]> = { [At in keyof T]: Call<T[At]> };
type Receipts<T extends readonly Abi[]> = { [At in keyof T]: Receipt<T[At]> };

const TURNS = new WeakMap<Provider, Map<PubKey, Queue>>();

/** Wallets of one key on one provider have the same coins, and so share one queue. */
function turnsOf(provider: Provider, key: PubKey): Queue {
  const queues = TURNS.get(provider) ?? new Map<PubKey, Queue>();
  const queue = queues.get(key) ?? new Queue();
  TURNS.set(provider, queues.set(key, queue));
  return queue;
}

/**
 * One key's coins on one chain. It pays the fees, and whatever a call's outputs need beyond the
 * contract's own coin. Its deployments, calls and payments take turns, so they never race for a coin.
 */
export class Wallet {
  readonly publicKey: PubKey;
  /** Where it receives money and change. */
  readonly address: string;
  readonly #handle: Handle;
  readonly #approve: WalletOptions["approve"];
  readonly #turns: Queue;

  constructor(
    readonly provider: Provider,
    readonly signer: Signer,
    { approve, feeRate, feeCeiling }: WalletOptions = {},
  ) {
    if (feeRate !== undefined && !(typeof feeRate === "number" && feeRate >= 0 && feeRate <= 1e6)) {
      throw new ValueError("`feeRate` must be a number from 0 to 1,000,000", "feeRate");
    }
    const fields = { provider: provider.handle, publicKey: signer.publicKey, feeRate, feeCeiling };
    const data = ask<{ handle: number; address: string }>("wallet.new", fields);
    this.publicKey = signer.publicKey;
    this.address = data.address;
    this.#handle = new Handle(data.handle);
    this.#approve = approve;
    this.#turns = turnsOf(provider, signer.publicKey.toLowerCase());
  }

  /** With its unconfirmed coins. */
  balance(): Promise<bigint> {
    return this.provider.ask("wallet.balance", { wallet: this.#handle });
  }

  /** Pays an address, or a public key's usual address. */
  pay(to: string, value: bigint): Promise<Txid> {
    return this.#send(() => this.draftPayment(to, value));
  }

  /** Moves every coin that is worth its fee into one. Coins with tokens stay where they are. */
  sweep(to = this.address): Promise<Txid> {
    return this.#send(() =>
      this.#draft<Txid>({ to }, { action: "sweep", signers: [], result: (txid) => txid }),
    );
  }

  /** Locks money in a new instance. On Bitcoin Cash the wallet may have to pay itself first. */
  deploy<C extends Abi>(
    artifact: Artifact<C>,
    deployment: NoInfer<Deployment<C>>,
  ): Promise<Instance<C>> {
    return this.#send(() => this.draftDeployment(artifact, deployment));
  }

  /** Calls a method, with the time locks that it asks for. A refusal is a {@link RefusedError}. */
  call<C extends Abi, M extends Method<C>>(
    instance: Instance<C>,
    method: M,
    args: NoInfer<C["methods"][M]>,
    options?: CallOptions,
  ): Promise<Receipt<C>> {
    return this.#send(() => this.draftCall(instance, method, args, options));
  }

  /**
   * Calls several coins in one transaction, and gives a receipt for each. Among calls that float,
   * name each before those that it counts.
   */
  callTogether<T extends readonly Abi[]>(...calls: Calls<T>): Promise<Receipts<T>> {
    return this.#send(() => this.draftTogether<T>(...calls));
  }

  draftPayment(to: string, value: bigint): Promise<Draft<Txid>> {
    return this.#draft({ to, value }, { action: "pay", signers: [], result: (txid) => txid });
  }

  /**
   * Each of `stakes` is another party and its part of `value`. The wallet brings the rest and the
   * fee. The contract is the transaction's output 0.
   */
  async draftDeployment<C extends Abi>(
    artifact: Artifact<C>,
    { props, state, value }: NoInfer<Deployment<C>>,
    stakes: readonly { readonly publicKey: PubKey; readonly value: bigint }[] = [],
  ): Promise<Draft<Instance<C>>> {
    const fields = {
      artifact: artifact.handle,
      props: encoded(props, "props"),
      state: encoded(state, "state"),
      value,
      stakes,
    };
    const result = (data: InstanceData<C>) => new Instance(artifact, data);
    return this.#draft(fields, { action: "deploy", signers: [], result });
  }

  async draftCall<C extends Abi, M extends Method<C>>(
    instance: Instance<C>,
    method: M,
    args: NoInfer<C["methods"][M]>,
    options?: CallOptions,
  ): Promise<Draft<Receipt<C>>> {
    if (!(instance instanceof Instance)) {
      throw new ValueError("there is no instance to call: the contract may have ended", "instance");
    }
    const call = instance.prepare(method, args, options);
    return this.#draftCalls([call], ([receipt]) => receipt as Receipt<C>);
  }

  async draftTogether<T extends readonly Abi[]>(...calls: Calls<T>): Promise<Draft<Receipts<T>>> {
    return this.#draftCalls(calls, (receipts) => receipts as Receipts<T>);
  }

  /**
   * Signs another party's proposal, once the chain has its coins as stated and it is approved.
   * Read a deployment with {@link Artifact.readDeployment} first.
   */
  async sign(proposal: Proposal): Promise<Proposal> {
    const { provider } = this;
    checkTarget(proposal, provider.target);
    await provider.ask("proposal.checkCoins", { proposal: proposal.text });
    const review = proposal.review(this.publicKey, provider.network);
    await this.approve(() => review);
    return this.signer.sign(proposal, provider.network);
  }

  /** @internal */
  async approve(review: () => Review): Promise<void> {
    if (this.#approve && (await this.#approve(review())) !== true) {
      throw new CovenantryError("declined", "the transaction was declined");
    }
  }

  #draftCalls<C extends Abi, T>(
    calls: readonly Call<C>[],
    pick: (receipts: unknown[]) => T,
  ): Promise<Draft<T>> {
    if (new Set(calls.map((call) => call.instance.outpoint)).size < calls.length) {
      throw new ValueError("one coin is called twice", "calls");
    }
    const signers: Signer[] = [];
    const written = calls.map((call) => ({
      ...call,
      instance: call.instance.handle,
      args: encoded(call.args ?? {}, "args", signers),
    }));
    const result = (sent: ReceiptData<C>[]) =>
      pick(calls.map((call, at) => receiptOf(call.instance.artifact, sent[at] as ReceiptData<C>)));
    return this.#draft({ calls: written }, { action: "call", signers, result });
  }

  async #draft<T>(fields: object, purpose: Purpose<T>): Promise<Draft<T>> {
    const build = () =>
      this.provider.ask<DraftData | null>(`wallet.${purpose.action}`, {
        ...fields,
        wallet: this.#handle,
      });
    let data = await build();
    if (!data) {
      // A new token category is made by spending the first output of a transaction.
      const first = await this.#draft({}, { action: "prepare", signers: [], result: () => null });
      await first.send().finally(() => first.discard());
      data = await build();
    }
    if (!data)
      throw new CovenantryError("provider", "the server does not list the wallet's new coin");
    return new Draft(this, data, purpose);
  }

  #send<T>(build: () => Promise<Draft<T>>): Promise<T> {
    return this.#turns.add(async () => {
      const draft = await build();
      let isUnsettled = false;
      try {
        return await draft.send();
      } catch (error) {
        isUnsettled = error instanceof CovenantryError && error.code === "connection";
        throw isUnsettled ? Object.assign(error as CovenantryError, { draft }) : error;
      } finally {
        if (!isUnsettled) draft.discard();
      }
    });
  }
}
