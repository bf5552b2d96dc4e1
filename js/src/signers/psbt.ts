import { Proposal } from "../proposal.js";
import { ask } from "../runtime.js";
import type { PubKey } from "../types.js";
import { checkTarget, fromWallet, type Signer } from "./signer.js";

/** Anything that signs a PSBT, on tapscript. A covenant's argument needs a signature of its leaf. */
export class PsbtSigner implements Signer {
  readonly #signPsbt: (psbt: string) => Promise<string>;

  /** `signPsbt` is given base 64, and may answer in base 64 or hex, finalised or not. */
  constructor(
    readonly publicKey: PubKey,
    signPsbt: (psbt: string) => Promise<string>,
  ) {
    this.#signPsbt = signPsbt;
  }

  async sign(proposal: Proposal): Promise<Proposal> {
    checkTarget(proposal, "tapscript");
    ask("proposal.checkSafe", { proposal: proposal.text, publicKey: this.publicKey });
    return Proposal.parse(await fromWallet(() => this.#signPsbt(proposal.text)));
  }
}
