import type { Artifact } from "./artifact.js";
import type { Provider } from "./providers/provider.js";
import { ask, Handle } from "./runtime.js";
import { type Listener, Subscription } from "./subscription.js";
import type { Abi, Event, Hex, Method, Outpoint, Output, Txid, Untyped } from "./types.js";
import { encoded } from "./values.js";

export interface CallOptions {
  /** The exact fee, for a method that pays it from the contract's coin. */
  readonly fee?: bigint;
  /** The lock time, for a method that reads it. The wallet sets any that a method only waits for. */
  readonly lockTime?: number;
}

/** A call that has not been made. See {@link Instance.prepare}. */
export interface Call<C extends Abi = Untyped> extends CallOptions {
  readonly instance: Instance<C>;
  readonly method: string;
  readonly args: unknown;
}

interface Effects<C extends Abi> {
  readonly txid: Txid;
  /** The ending that it took. They count from 0 in written order, each default last. */
  readonly ending: number;
  /** It is not known for a call that was read from the chain. */
  readonly fee: bigint | null;
  readonly events: readonly Event<C>[];
  /** What the contract's `log`s showed. */
  readonly logs: readonly string[];
  /** The outputs that the contract prescribed, other than its successors. */
  readonly payouts: readonly Output[];
}

/** An accepted call. Testing its `method` narrows its `args`. */
export type Receipt<C extends Abi = Untyped> = Effects<C> & {
  /** The contract's next coin, unless the call ended it. Of several successors, it is the first. */
  readonly next: Instance<C> | null;
  readonly successors: readonly Instance<C>[];
  /** The coins that it minted. The instance must have been {@link Instance.paying} that contract. */
  minted<D extends Abi>(artifact: Artifact<D>, props: D["props"]): Instance<D>[];
} & { [M in Method<C>]: { readonly method: M; readonly args: C["methods"][M] } }[Method<C>];

export interface Followed<C extends Abi = Untyped> {
  /** The calls since, oldest first. */
  readonly calls: readonly Receipt<C>[];
  /** The unspent coin that they lead to, unless one of them ended the contract. */
  readonly current: Instance<C> | null;
}

/** @internal */
export interface InstanceData<C extends Abi> {
  handle: number;
  outpoint: Outpoint;
  value: bigint;
  props: C["props"];
  state: C["state"];
  identity: Hex | null;
  name: Hex | null;
}

/** @internal */
export interface ReceiptData<C extends Abi> extends Effects<C> {
  successors: InstanceData<C>[];
  /** Each with its contract's id. */
  minted: [Hex, InstanceData<Abi>][];
}

/** One coin of a contract. It never changes: a call gives the next one, in its receipt. */
export class Instance<C extends Abi = Untyped> {
  readonly artifact: Artifact<C>;
  /** With the artifact and the props, it is all that another party needs to attach. */
  readonly outpoint: Outpoint;
  readonly value: bigint;
  readonly props: C["props"];
  readonly state: C["state"];
  /** Its identity, if its contract declares one. Successors keep it. */
  readonly identity: Hex | null;
  /** The name by which it owns other coins, which is also the identity of those that it mints. */
  readonly name: Hex | null;
  /** @internal */
  readonly handle: Handle;

  /** @internal */
  constructor(artifact: Artifact<C>, data: InstanceData<C>, handle = new Handle(data.handle)) {
    this.artifact = artifact;
    this.outpoint = data.outpoint;
    this.value = data.value;
    this.props = data.props;
    this.state = data.state;
    this.identity = data.identity;
    this.name = data.name;
    this.handle = handle;
  }

  /** A call, for {@link Wallet.callTogether}. */
  prepare<M extends Method<C>>(
    method: M,
    args: C["methods"][M],
    options: CallOptions = {},
  ): Call<C> {
    return { ...options, instance: this, method, args };
  }

  /** The same coin, able to pay or mint another contract. Successors remember that. */
  paying<D extends Abi>(payee: Artifact<D>, props: D["props"]): Instance<C> {
    const fields = {
      instance: this.handle,
      artifact: payee.handle,
      props: encoded(props, "props"),
    };
    return new Instance(this.artifact, ask<InstanceData<C>>("instance.paying", fields));
  }

  /** Follows the coin through every spend. After a reorganisation, follow again from one that stands. */
  async follow(provider: Provider): Promise<Followed<C>> {
    const found = await provider.ask<ReceiptData<C>[]>("instance.follow", {
      instance: this.handle,
    });
    const calls = found.map((data) => receiptOf(this.artifact, data));
    const last = calls.at(-1);
    return { calls, current: last ? last.next : this };
  }

  /** What happens from this coin on. With a `listener` it polls until it is closed. */
  subscribe(provider: Provider, listener?: Listener<C>): Subscription<C> {
    return new Subscription(this, provider, listener);
  }
}

/** @internal */
export function receiptOf<C extends Abi>(artifact: Artifact<C>, data: ReceiptData<C>): Receipt<C> {
  const successors = data.successors.map((successor) => new Instance(artifact, successor));
  const coins = data.minted.map(([id, coin]) => ({ id, coin, handle: new Handle(coin.handle) }));
  const minted = <D extends Abi>(payee: Artifact<D>, props: D["props"]) => {
    const { id } = payee.locking(props);
    const own = coins.filter((each) => each.id === id);
    return own.map(
      ({ coin, handle }) => new Instance(payee, coin as unknown as InstanceData<D>, handle),
    );
  };
  return { ...data, successors, next: successors[0] ?? null, minted } as unknown as Receipt<C>;
}
