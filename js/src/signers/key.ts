import type { Proposal } from "../proposal.js";
import { ask, Handle } from "../runtime.js";
import type { Hex, Network, PubKey } from "../types.js";
import type { Signer } from "./signer.js";

/** A private key in this program's memory. Any script on the page can use it. */
export class Key implements Signer {
  readonly publicKey: PubKey;
  /** @internal */
  readonly handle: Handle;

  private constructor(data: { handle: number; publicKey: PubKey }) {
    this.publicKey = data.publicKey;
    this.handle = new Handle(data.handle);
  }

  static random(): Key {
    return new Key(ask("key.random"));
  }

  /** Reads what {@link toWif} wrote, or any compressed key in wallet import format. */
  static fromWif(wif: string): Key {
    return new Key(ask("key.fromWif", { wif }));
  }

  /** A key for tests, which anyone who guesses `seed` also has. Public networks refuse it. */
  static fromSeed(seed: string): Key {
    return new Key(ask("key.fromSeed", { seed }));
  }

  /** The secret in wallet import format, for its owner to store. */
  toWif(network: Network = "test"): string {
    return ask("key.wif", { key: this.handle, network });
  }

  /** Signs a message as an oracle does, for a `DataSig` argument. */
  signData(message: Hex): Hex {
    return ask("key.signData", { key: this.handle, message });
  }

  async sign(proposal: Proposal, network: Network): Promise<Proposal> {
    return proposal.after("proposal.sign", { key: this.handle, network });
  }
}
