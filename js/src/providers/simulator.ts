import { ask, Handle } from "../runtime.js";
import type { Outpoint, Target } from "../types.js";
import { Provider } from "./provider.js";

/** A simulated chain at one moment. */
export interface Snapshot {
  /** Returns the chain to that moment. It can be used again. */
  restore(): void;
}

/**
 * A chain in memory, at height 1,000. It runs every script with real signatures, refuses what a
 * node refuses, and mines each transaction at once.
 */
export class Simulator extends Provider {
  constructor(target: Target) {
    super(ask("simulator.new", { target }), (need) => need);
  }

  /** Gives an address, or a public key's usual address, a confirmed coin. */
  fund(owner: string, value: bigint): Outpoint {
    return this.#control("fund", { owner, value });
  }

  /** Adds blocks, of which the first takes every waiting transaction. */
  mine(blocks = 1): void {
    this.#control("mine", { blocks });
  }

  /** Mines one block whose median time is so much later. */
  advanceTime(seconds: number): void {
    this.#control("advanceTime", { seconds });
  }

  /** Whether each transaction is mined at once, or waits for {@link mine}. */
  setAutoMine(on: boolean): void {
    this.#control("setAutoMine", { on });
  }

  snapshot(): Snapshot {
    const snapshot = new Handle(this.#control("snapshot", {}));
    return { restore: () => void this.#control("rollback", { snapshot }) };
  }

  #control<T>(verb: string, fields: object): T {
    return ask(`simulator.${verb}`, { ...fields, provider: this.handle });
  }
}
