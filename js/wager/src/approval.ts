// The dialog that shows a transaction before the key signs it.

import type { Review } from "covenantry";
import { element, list, make, sats, say } from "./dom.ts";

const PREPARATION = "First pay yourself, for a coin that can start a contract?";
/** A script hash of 32 bytes. The only one that this page pays is the contract's. */
const CONTRACT = /^aa20[0-9a-f]{64}87$/;

function payee({ action, outputs }: Review, position: number): string {
  const { isOwn, script = "", address } = outputs[position] ?? {};
  if (isOwn) return "You";
  if (position === 0 && CONTRACT.test(script)) return "The pot";
  // In a call the contract pays only the players. In an answer, the guest may pay anyone.
  return action === "call" ? "The other player" : (address ?? "Data");
}

export function askApproval(purpose: string, review: Review): Promise<boolean> {
  const row = (who: string, value: bigint): HTMLElement =>
    make("tr", make("td", who), make("td", sats(value)));
  const outputs = review.outputs.map((output, at) => row(payee(review, at), output.value));
  say("purpose", review.action === "prepare" ? PREPARATION : purpose);
  list("outputs", [...outputs, row("The miner", review.fee)]);
  say(
    "gain",
    review.gain > 0n ? `You gain ${sats(review.gain)}.` : `It costs you ${sats(-review.gain)}.`,
  );
  say("raw", review.text);

  const dialog = element<HTMLDialogElement>("approval");
  dialog.returnValue = "";
  dialog.showModal();
  // One press of Enter too many must not stake anything.
  element(review.action === "call" ? "sign" : "decline").focus();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "sign"), { once: true });
  });
}

export function guardApproval(): void {
  // The second click of a double click, or a held key, was not meant for the dialog.
  element("approval").addEventListener(
    "click",
    (event) => event.detail > 1 && event.preventDefault(),
  );
  element("approval").addEventListener(
    "keydown",
    (event) => event.repeat && event.preventDefault(),
  );
}
