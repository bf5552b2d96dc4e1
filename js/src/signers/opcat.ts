import { CovenantryError } from "../errors.js";
import type { Proposal } from "../proposal.js";
import { ask } from "../runtime.js";
import type { Hex, PubKey } from "../types.js";
import { checkTarget, fromWallet, type Signer } from "./signer.js";

interface SignOptions {
  autoFinalized: boolean;
  toSignInputs: { index: number; publicKey: PubKey; sighashTypes: number[] }[];
}

/** The part of `window.opcat` that is used. */
export interface OpcatExtension {
  requestAccounts(): Promise<string[]>;
  getPublicKey(): Promise<PubKey>;
  signPsbt(psbt: Hex, options: SignOptions): Promise<Hex>;
}

/** OP_CAT Layer's wallet extension. It signs coins and covenants' arguments. */
export class OpcatSigner implements Signer {
  readonly #extension: OpcatExtension;

  private constructor(
    readonly publicKey: PubKey,
    extension: OpcatExtension,
  ) {
    this.#extension = extension;
  }

  /** Asks the person to connect their account. After they change accounts, connect again. */
  static async connect(
    extension = (globalThis as { opcat?: OpcatExtension }).opcat,
  ): Promise<OpcatSigner> {
    if (!extension) throw new CovenantryError("invalid", "OP_CAT Layer's wallet is not installed");
    const publicKey = await fromWallet(async () => {
      await extension.requestAccounts();
      return extension.getPublicKey();
    });
    return new OpcatSigner(publicKey, extension);
  }

  async sign(proposal: Proposal): Promise<Proposal> {
    checkTarget(proposal, "opcat");
    const { publicKey } = this;
    const fields = { proposal: proposal.text, publicKey };
    const { psbt, options } = ask<{ psbt: Hex; options: SignOptions }>(
      "proposal.layerRequest",
      fields,
    );
    const reply = await fromWallet(() => this.#extension.signPsbt(psbt, options));
    return proposal.after("proposal.layerReply", { publicKey, reply });
  }
}
