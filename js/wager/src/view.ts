// Puts a screen and the wallet into the document.

import type { Wallet } from "covenantry";
import { drawBoard } from "./board.ts";
import { element, list, make, sats, say } from "./dom.ts";
import { matchLink } from "./links.ts";
import type { Step } from "./play.ts";
import type { Screen } from "./screen.ts";
import { savedIds } from "./store.ts";

export function drawScreen({
  status,
  detail,
  hasForm,
  share,
  action,
  play,
  mark,
  move,
}: Screen): void {
  const hadFocus = element("game").contains(document.activeElement);
  say("status", status);
  say("detail", detail);
  document.title = `${status} · Wager`;
  element("new").hidden = !hasForm;
  element("share").hidden = !share;
  const link = element<HTMLInputElement>("link");
  if (link.value !== (share ?? "")) link.value = share ?? "";
  element("act").hidden = !action;
  say("act", action?.label ?? "");
  element("mine").hidden = element("keys").hidden = !play?.current;
  drawBoard(play?.board, (cell) => typeof move?.(cell) === "object");
  const line = ({ txid, by, deed }: Step): HTMLElement =>
    make("li", `${by === mark ? "You" : (by ?? "Both")} ${deed}`, make("code", txid));
  list("history", play?.steps.map(line) ?? []);
  // A keyboard goes on from the top of the game when its control has gone.
  if (hadFocus && document.activeElement?.closest("[hidden]")) element("status").focus();
}

export function drawWallet(wallet: Wallet, balance: bigint, height: number): void {
  say("balance", sats(balance));
  say("tip", `on the ${wallet.provider.network} network, at block ${height}`);
  say("address", wallet.address);
  element("simulator").hidden = wallet.provider.network !== "simulated" || !import.meta.env.DEV;
}

export function drawMatches(standings: ReadonlyMap<string, Screen>): void {
  const line = (id: string): HTMLElement => {
    const made = new Date(1000 * parseInt(id.slice(0, 8), 16));
    const link = Object.assign(make("a", made.toLocaleString()), { href: matchLink(id) });
    return make("li", link, make("p", standings.get(id)?.status ?? ""));
  };
  list("matches", savedIds().reverse().map(line));
}
