import { CovenantryError } from "./errors.js";
import { Instance, type InstanceData } from "./instance.js";
import type { Proposal } from "./proposal.js";
import type { Provider } from "./providers/provider.js";
import { ask, Handle } from "./runtime.js";
import type { Abi, Hex, Outpoint, Target, Types, Untyped } from "./types.js";
import { encoded } from "./values.js";

interface ArtifactData<C extends Abi> {
  handle: number;
  name: string;
  target: Target;
  digest: string;
  initialState: C["state"] | null;
}

/** A compiled contract. Load only artifacts whose maker you trust, as you would a program. */
export class Artifact<C extends Abi = Untyped> {
  readonly name: string;
  readonly target: Target;
  /** The state that every deployment must start in, if the contract declares one. */
  readonly initialState: C["state"] | null;
  /** @internal */
  readonly handle: Handle;

  private constructor(data: ArtifactData<C>) {
    this.name = data.name;
    this.target = data.target;
    this.initialState = data.initialState;
    this.handle = new Handle(data.handle);
  }

  /** Reads an artifact's JSON, parsed or not. `types` is the constant that `covenantry types` prints. */
  static load<C extends Abi = Untyped>(json: string | object, types?: Types<C>): Artifact<C> {
    if (json instanceof Uint8Array) json = new TextDecoder().decode(json);
    const text = typeof json === "string" ? json : JSON.stringify(json);
    const data = ask<ArtifactData<C>>("artifact.load", { json: text });
    const artifact = new Artifact(data);
    if (types && types.digest !== data.digest) {
      const why = `these types are not those of this \`${data.name}\`: run \`covenantry types\` again`;
      throw new CovenantryError("artifact", why);
    }
    return artifact;
  }

  /** With these props: the script that locks its coins, and the id by which other contracts pay it. */
  locking(props: C["props"]): { readonly script: Hex; readonly id: Hex } {
    return ask("artifact.locking", this.#with(props));
  }

  /**
   * The instance at `outpoint`, spent or not, once its script, props and state have been checked.
   * Whoever deploys chooses the first state, so look at it unless the contract declares one.
   * Give `state` if the chain holds only its hash.
   */
  async attach(
    provider: Provider,
    props: C["props"],
    outpoint: Outpoint,
    state?: C["state"],
  ): Promise<Instance<C>> {
    const fields = { ...this.#with(props), outpoint, state: encoded(state, "state") };
    return new Instance(this, await provider.ask<InstanceData<C>>("artifact.attach", fields));
  }

  /** The unspent, genuine coins that have this identity. */
  async find(provider: Provider, props: C["props"], identity: Hex): Promise<Instance<C>[]> {
    const found = await provider.ask<InstanceData<C>[]>("artifact.find", {
      ...this.#with(props),
      identity,
    });
    return found.map((data) => new Instance(this, data));
  }

  /** The value that `proposal` locks. It throws unless that deploys exactly these props and this state. */
  readDeployment(proposal: Proposal, props: C["props"], state: C["state"]): bigint {
    const fields = {
      ...this.#with(props),
      proposal: proposal.text,
      state: encoded(state, "state"),
    };
    return ask("artifact.readDeployment", fields);
  }

  #with(props: C["props"]): object {
    return { artifact: this.handle, props: encoded(props, "props") };
  }
}
