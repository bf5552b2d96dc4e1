import type { CovenantryError } from "./errors.js";
import { Instance, type InstanceData } from "./instance.js";
import type { Provider } from "./providers/provider.js";
import { Queue } from "./queue.js";
import { ask, Handle } from "./runtime.js";
import type { Abi, Event, Outpoint, Txid, Untyped } from "./types.js";

/** An event was raised, or the chain no longer has the transaction that raised it. */
export interface Update<C extends Abi = Untyped> {
  readonly change: "raised" | "undone";
  readonly txid: Txid;
  /** If the instance is {@link Instance.paying} a contract that it mints, it may be one of those. */
  readonly event: Event<C>;
}

export interface News<C extends Abi = Untyped> {
  /** Since the last poll: those that are undone, latest first, and then the new ones in order. */
  readonly updates: readonly Update<C>[];
  /** The contract's unspent coins. There are none once it has ended. */
  readonly current: readonly Instance<C>[];
  /** Coins that the chain has neither unspent nor spent, as when the deployment is undone. */
  readonly missing: readonly Outpoint[];
}

export interface Listener<C extends Abi = Untyped> {
  /** Called after the first poll, after each change, and when the provider answers again. */
  onNews(news: News<C>): void;
  /** Called for each poll that fails. Polling goes on, and no update is lost. */
  onError(error: CovenantryError): void;
  /** Milliseconds between polls: 1,000 unless given. */
  readonly interval?: number;
}

type NewsData<C extends Abi> = Omit<News<C>, "current"> & { current: InstanceData<C>[] };

/** An instance's coins and events, through reorganisations. See {@link Instance.subscribe}. */
export class Subscription<C extends Abi = Untyped> {
  readonly #first: Instance<C>;
  readonly #provider: Provider;
  readonly #handle: Handle;
  readonly #polls = new Queue();
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isClosed = false;
  /** The coins that the listener last heard of, unless it has heard of an error since. */
  #told: string | undefined;

  /** @internal */
  constructor(first: Instance<C>, provider: Provider, listener?: Listener<C>) {
    this.#first = first;
    this.#provider = provider;
    this.#handle = new Handle(ask("instance.subscribe", { instance: first.handle }));
    if (listener) void this.#listen(listener);
  }

  /** Asks what has changed. A listener does not hear of the updates that this takes. */
  poll(): Promise<News<C>> {
    return this.#polls.add(async () => {
      const { artifact } = this.#first;
      const fields = { subscription: this.#handle, artifact: artifact.handle };
      const news = await this.#provider.ask<NewsData<C>>("subscription.poll", fields);
      return { ...news, current: news.current.map((data) => new Instance(artifact, data)) };
    });
  }

  /** Stops polling. The listener is not called again. */
  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
  }

  async #listen(listener: Listener<C>): Promise<void> {
    const outcome = await this.poll().catch((error: CovenantryError) => error);
    if (this.#isClosed) return;
    // Set first, so that a listener that throws does not end the polling.
    this.#timer = setTimeout(() => void this.#listen(listener), listener.interval ?? 1000);
    if (outcome instanceof Error) {
      this.#told = undefined;
      listener.onError(outcome);
      return;
    }
    const coins = JSON.stringify([outcome.current.map((coin) => coin.outpoint), outcome.missing]);
    if (coins !== this.#told || outcome.updates.length > 0) {
      this.#told = coins;
      listener.onNews(outcome);
    }
  }
}
