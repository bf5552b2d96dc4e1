// Looks at the chain again and again, and does what the player asks, one thing at a time.

import {
  CovenantryError,
  ElectrumProvider,
  FundsError,
  type Key,
  RefusedError,
  type Review,
  Wallet,
} from "covenantry";
import { askApproval } from "./approval.ts";
import { sats, say } from "./dom.ts";
import { type Link, readLink } from "./links.ts";
import { screenOf } from "./lobby.ts";
import type { Action, Screen } from "./screen.ts";
import { savedIds } from "./store.ts";
import { drawMatches, drawScreen, drawWallet } from "./view.ts";

/** Milliseconds. A public server is asked less often. */
const PAUSES = { local: 500, public: 4_000 };
const LIMITS = { timeout: 8_000, retries: 1 };

export class App {
  wallet: Wallet | undefined;
  screen: Screen | undefined;
  height = 0;
  /** What the player is in the middle of. */
  #action: Action | undefined;
  /** Counts the looks, so that a slow one is never drawn over a later one. */
  #looks = 0;
  /** Each saved match's screen, as last seen. */
  readonly #standings = new Map<string, Screen>();
  /** How many of those have been read. */
  #surveyed = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly key: Key,
    private readonly server: string,
  ) {}

  /** Draws what the chain has now, and arranges the next look. */
  async look(): Promise<void> {
    const look = ++this.#looks;
    clearTimeout(this.#timer);
    drawMatches(this.#standings);
    try {
      const wallet = (this.wallet ??= await this.#connect());
      const [{ height }, balance] = await Promise.all([wallet.provider.tip(), wallet.balance()]);
      if (look === this.#looks) drawWallet(wallet, balance, (this.height = height));
      const screen = await this.#read(wallet, height);
      if (look !== this.#looks) return;
      if (screen.status !== this.screen?.status) say("hint", "");
      drawScreen((this.screen = screen));
      say("trouble", "");
      await this.#survey(wallet, height);
    } catch (error) {
      if (look !== this.#looks) return;
      const isOffline = error instanceof CovenantryError && error.code === "connection";
      say(
        "trouble",
        isOffline ? `${this.server} is out of reach. Trying again…` : this.#explain(error),
      );
    }
    if (look !== this.#looks) return;
    const pause = this.wallet?.provider.network === "test" ? PAUSES.public : PAUSES.local;
    this.#timer = setTimeout(() => void this.look(), pause);
  }

  /** The address bar has changed, so the old screen's actions must not be taken for the new one's. */
  navigate(): void {
    drawScreen((this.screen = { status: "Reading the chain…", detail: "" }));
    void this.look();
  }

  async perform(action: Action | string | undefined): Promise<void> {
    if (this.#action || !action) return;
    if (typeof action === "string") return say("hint", action);
    this.#action = action;
    say("hint", "");
    try {
      await action.run();
      // Until the chain is read again, the screen's actions are of a coin that is spent.
      this.screen &&= { ...this.screen, action: undefined, move: () => "One moment." };
    } catch (error) {
      say("hint", this.#explain(error));
    }
    this.#action = undefined;
    say("sending", "");
    await this.look();
  }

  async #approve(review: Review): Promise<boolean> {
    const isApproved = await askApproval(this.#action?.purpose ?? "Sign this?", review);
    if (isApproved) say("sending", "Sending…");
    return isApproved;
  }

  /** Reads one more of the matches that have not ended, so that none is lost on time unseen. */
  async #survey(wallet: Wallet, height: number): Promise<void> {
    const open = savedIds().filter((id) => !this.#standings.get(id)?.play?.last);
    const id = open[this.#surveyed++ % open.length];
    if (id === undefined) return;
    // Its own page says what is wrong with one that cannot be read.
    const screen = await screenOf(wallet, { to: "match", id }, height).catch(() => undefined);
    if (screen) this.#standings.set(id, screen);
  }

  async #connect(): Promise<Wallet> {
    const provider = await ElectrumProvider.connect(this.server, LIMITS);
    if (provider.network === "main") {
      provider.close();
      throw new Error("that server is on the main network, and this page is for test coins only");
    }
    return new Wallet(provider, this.key, {
      approve: (review) => this.#approve(review),
      feeCeiling: 20_000n,
    });
  }

  async #read(wallet: Wallet, height: number): Promise<Screen> {
    let link: Link;
    try {
      link = readLink(location.hash);
    } catch (error) {
      return {
        status: "This link is damaged",
        detail: `${this.#explain(error)} Ask for it again.`,
      };
    }
    return screenOf(wallet, link, height);
  }

  #explain(error: unknown): string {
    if (error instanceof FundsError) {
      const who = error.payer === this.key.publicKey ? "Your wallet" : "The host’s wallet";
      return `${who} needs ${sats(error.missing)} more.`;
    }
    if (error instanceof RefusedError) {
      return error.reason === "coin-taken"
        ? "Another transaction came first."
        : `Refused: ${error.title}.`;
    }
    const code = error instanceof CovenantryError ? error.code : undefined;
    if (code === "declined") return "Nothing was signed.";
    if (code === "connection")
      return "No answer came. If the transaction arrived, it will show here.";
    const message = error instanceof Error ? error.message : String(error);
    return `${message.charAt(0).toUpperCase()}${message.slice(1)}.`;
  }
}
