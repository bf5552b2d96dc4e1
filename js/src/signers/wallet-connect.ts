import type { Proposal } from "../proposal.js";
import { ask } from "../runtime.js";
import type { PubKey } from "../types.js";
import { checkTarget, fromWallet, type Signer } from "./signer.js";

const GREETING = "Show this site the public key of your address.";

export interface WalletConnectOptions {
  /** Sends a request in an open session, as `signClient.request({ chainId, topic, request })` does. */
  request(request: { method: string; params: object }): Promise<unknown>;
  /** The session's address. */
  readonly address: string;
  /** That address's key, if an earlier visit learnt it. Without it, the wallet signs a message. */
  readonly publicKey?: PubKey;
  /** What the wallet shows above each transaction. */
  readonly userPrompt?: string;
}

/**
 * A Bitcoin Cash wallet over WalletConnect. It signs its own coins, so it can stake and pay fees.
 * It cannot sign a covenant's argument: give those to a {@link Key}.
 */
export class WalletConnectSigner implements Signer {
  readonly #options: WalletConnectOptions;

  private constructor(
    readonly publicKey: PubKey,
    options: WalletConnectOptions,
  ) {
    this.#options = options;
  }

  static async connect(options: WalletConnectOptions): Promise<WalletConnectSigner> {
    const { address, publicKey } = options;
    if (publicKey !== undefined) {
      return new WalletConnectSigner(ask("key.ofAddress", { address, publicKey }), options);
    }
    const params = { message: GREETING, userPrompt: GREETING };
    const signature = await fromWallet(() =>
      options.request({ method: "bch_signMessage", params }),
    );
    return new WalletConnectSigner(
      ask("key.ofAddress", { address, message: GREETING, signature }),
      options,
    );
  }

  async sign(proposal: Proposal): Promise<Proposal> {
    checkTarget(proposal, "bch");
    const { publicKey } = this;
    const asked = ask<object>("proposal.walletConnectRequest", {
      proposal: proposal.text,
      publicKey,
    });
    const { userPrompt } = this.#options;
    const params = userPrompt === undefined ? asked : { ...asked, userPrompt };
    const reply = await fromWallet(async () => {
      const signed = await this.#options.request({ method: "bch_signTransaction", params });
      return (signed as { signedTransaction?: unknown } | undefined)?.signedTransaction;
    });
    return proposal.after("proposal.walletConnectReply", { publicKey, reply });
  }
}
