// What the player does, and what the server says.

import { randomHex, seatIn } from "./seat.js";
import { connect } from "./socket.js";
import { MARKS, boardOf, byId, cells, draw, shown, statusLine } from "./view.js";
import type { Page, Refusal, Scene } from "./view.js";

const ARROWS: Record<string, number[]> = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const DOUBLE_CLICK_MS = 600;

const asked = new URLSearchParams(location.search).get("room") ?? "";
const room = asked.trim().replace(/\s+/g, " ").normalize() || "default";
const page: Page = { me: 0, scene: null, turnedAway: "", hint: "", refusal: null };
/** The last move that was sent, and whether the server has yet to answer it. */
let sent = { cell: -1, at: 0, isPending: false };
const seat = await seatIn(room);

const latestTxid = (): string | undefined => shown(page)?.transactions.at(-1)?.txid;

function update(changes: Partial<Page>): void {
  const before = [latestTxid(), statusLine(page)].join();
  Object.assign(page, changes);
  // An answer is about one board and one turn.
  if (before !== [latestTxid(), statusLine(page)].join()) Object.assign(page, { hint: "", refusal: null });
  draw(page);
}

/** Sends any move, legal or not. The server drops it if the board has changed since. */
function send(x: number, y: number): void {
  connection.emit("turn", { x, y, after: latestTxid() });
  update({ hint: "", refusal: null });
}

const sendCell = (cell: number): void => send(cell % 3, Math.floor(cell / 3));

/** Why the player cannot mark this cell, if they cannot. */
function obstacle(cell: number): string {
  const match = shown(page);
  if (!page.me) return "You have no seat.";
  if (!match) return "The match has not begun.";
  if (match.payout) return "This match is over.";
  if (match.next !== page.me) return `It is ${MARKS[3 - page.me]}’s turn.`;
  return boardOf(match)[cell] ? "That cell is taken." : "";
}

function choose(cell: number): void {
  if (sent.isPending || (cell === sent.cell && performance.now() - sent.at < DOUBLE_CLICK_MS)) return;
  const hint = obstacle(cell);
  if (hint) return update({ hint });
  sent = { cell, at: performance.now(), isPending: true };
  sendCell(cell);
}

function focusCell(index: number): void {
  cells.forEach((cell, at) => (cell.tabIndex = at === index ? 0 : -1));
  cells[index].focus();
}

function hear(name: string, value: unknown): void {
  if (name === "clientId") {
    seat.note(true);
    Object.assign(page, { me: Number(value), turnedAway: "" });
  } else if (name === "chain") {
    sent.isPending = false;
    update({ scene: value as Scene });
  } else if (name === "refused") {
    sent.isPending = false;
    refused(value as Refusal);
  } else if (name === "replaced") {
    connection.stop();
    update({ me: 0, turnedAway: "you are playing in another tab" });
  }
}

function refused(refusal: Refusal): void {
  if (!page.me) {
    seat.note(false);
    update({ turnedAway: refusal.reason });
  } else if (refusal.check) {
    update({ refusal });
    byId("refusal").scrollIntoView({ block: "nearest" });
  } else {
    update({ hint: `Refused: ${refusal.reason}.` });
  }
}

cells.forEach((cell, index) => {
  cell.onclick = (): void => {
    focusCell(index);
    choose(index);
  };
  cell.onkeydown = (event: KeyboardEvent): void => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [right, down] = ARROWS[event.key];
    focusCell(3 * ((Math.floor(index / 3) + down + 3) % 3) + ((index + right + 3) % 3));
  };
});
byId("board").append(...cells);

document.onkeydown = ({ key, target, ctrlKey, altKey, metaKey, repeat }: KeyboardEvent): void => {
  const isForBoard = !(target instanceof HTMLInputElement || ctrlKey || altKey || metaKey || repeat);
  if (isForBoard && /^[1-9]$/.test(key)) cells[Number(key) - 1].click();
};
byId("cheat-turn").onclick = (): void => sendCell(boardOf(shown(page)).indexOf(0));
byId("cheat-taken").onclick = (): void => sendCell(boardOf(shown(page)).findIndex(Boolean));
byId("cheat-off").onclick = (): void => send(3, 3);
// These two buttons go away once they have worked, and must not take the focus with them.
for (const event of ["again", "end"]) {
  byId(event).onclick = (): void => {
    sent.cell = -1;
    connection.emit(event);
    focusCell(4);
  };
}

const linkTo = (name: string): string => `${location.origin}/?${new URLSearchParams({ room: name })}`;
byId<HTMLInputElement>("room").value = room;
byId<HTMLAnchorElement>("elsewhere").href = linkTo(`room-${randomHex(3)}`);
Object.assign(byId("invite"), { href: linkTo(room), textContent: linkTo(room) });
byId("copy").onclick = async (): Promise<void> => {
  try {
    await navigator.clipboard.writeText(linkTo(room));
    byId("copy").textContent = "Copied";
    setTimeout(() => (byId("copy").textContent = "Copy"), 1_500);
  } catch {
    // Browsers keep the clipboard from plain HTTP on any host but their own.
    getSelection()?.selectAllChildren(byId("invite"));
  }
};

const connection = connect({ room, chain: "1", seat: seat.token }, hear, () => {
  sent.isPending = false;
  update({ me: 0 });
});
draw(page);
