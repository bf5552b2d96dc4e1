// Connects the document's controls to the app.

import { App } from "./app.ts";
import { guardApproval } from "./approval.ts";
import { setUpBoard } from "./board.ts";
import { element, say } from "./dom.ts";
import { matchLink } from "./links.ts";
import { PERIODS, readInvitation, STAKES } from "./record.ts";
import { chooseServer, chosenServer, newId, ownKey, saveMatch } from "./store.ts";

function input(id: string): HTMLInputElement {
  return element<HTMLInputElement>(id);
}

function onSubmit(id: string, act: () => void): void {
  element(id).addEventListener("submit", (event) => {
    event.preventDefault();
    act();
  });
}

/** A link never names the server, so that nobody can lead a player to a false chain. */
function server(): string {
  const built = import.meta.env.VITE_WAGER_SERVER as string | undefined;
  return chosenServer() || built || `${location.origin.replace(/^http/, "ws")}/chain`;
}

async function askSimulator(path: string): Promise<void> {
  const response = await fetch(`/simulator/${path}`, { method: "POST" });
  if (!response.ok) throw new Error(`the simulator answered ${response.status}`);
}

async function copyLink(): Promise<void> {
  input("link").select();
  try {
    await navigator.clipboard.writeText(input("link").value);
    say("copy", "Copied");
    setTimeout(() => say("copy", "Copy"), 2_000);
  } catch {
    say("hint", "This browser lets you copy the link only by hand. It is selected.");
  }
}

function start(): void {
  const key = ownKey();
  const app = new App(key, server());
  const simulate = (path: string): void =>
    void app.perform({ label: "", purpose: "", run: () => askSimulator(path) });

  Object.assign(input("stake"), STAKES);
  Object.assign(input("period"), PERIODS);
  onSubmit("new", () => {
    const [stake, period] = [input("stake").value, input("period").value];
    const network = app.wallet?.provider.network;
    const invitation = readInvitation({ id: newId(), network, host: key.publicKey, stake, period });
    saveMatch({ invitation });
    location.assign(matchLink(invitation.id));
  });
  input("server").value = chosenServer();
  onSubmit("settings", () => {
    chooseServer(input("server").value.trim());
    location.reload();
  });

  guardApproval();
  setUpBoard((cell) => void app.perform(app.screen?.move?.(cell)));
  element("act").addEventListener("click", () => void app.perform(app.screen?.action));
  element("copy").addEventListener("click", () => void copyLink());
  element("fund").addEventListener("click", () => simulate(`fund/${key.publicKey}`));
  element("mine").addEventListener("click", () => {
    const deadline = app.screen?.play?.current?.state.deadline ?? 0;
    simulate(`mine/${Math.max(1, deadline - app.height)}`);
  });
  const backup = element<HTMLDetailsElement>("backup");
  backup.addEventListener("toggle", () => say("secret", backup.open ? key.toWif() : ""));
  addEventListener("hashchange", () => app.navigate());
  void app.look();
}

try {
  start();
} catch (error) {
  say("status", "The page cannot start");
  say("trouble", error instanceof Error ? error.message : String(error));
}
