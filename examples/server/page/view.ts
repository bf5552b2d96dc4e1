// Draws the server's latest `chain` event. The page knows no rules. Whatever comes from outside is
// set as text, never as markup.

interface Transaction {
  txid: string;
  vsize: number;
  fee: number;
  move: { id: number; cell: number } | null;
  board: number[];
}

export interface Match {
  pot: number;
  next: number | null;
  transactions: Transaction[];
  payout: number[] | null;
  line: number[] | null;
}

/** A `chain` event. Each pair is X's, then O's. */
export interface Scene {
  target: string;
  seated: boolean[];
  held: boolean[];
  ready: boolean[];
  score: number[];
  match: Match | null;
  last: Match | null;
}

export interface Refusal {
  reason: string;
  check: string | null;
  source?: string;
  place?: string;
  verdict?: string;
}

export interface Page {
  /** 1 or 2 while seated, and otherwise 0. */
  me: number;
  scene: Scene | null;
  /** Why the server gives no seat. */
  turnedAway: string;
  /** The answer to the player's last click. */
  hint: string;
  refusal: Refusal | null;
}

export const MARKS: string[] = ["", "X", "O"];
const CELLS: string[] = [
  "top left", "top", "top right", "left", "centre", "right", "bottom left", "bottom", "bottom right",
];
const TARGETS: Record<string, string> = { opcat: "OP_CAT Layer", tapscript: "Bitcoin tapscript", bch: "Bitcoin Cash" };

export const byId = <T extends Element = HTMLElement>(id: string): T => document.querySelector<T>(`#${id}`)!;
export const boardOf = (match: Match | null): number[] => match?.transactions.at(-1)?.board ?? Array(9).fill(0);
const count = (number: number): string => number.toLocaleString("en");

/** The last match stays on the board until the player goes on. */
export function shown({ me, scene }: Page): Match | null {
  return (scene?.last && !scene.ready[me - 1] ? scene.last : scene?.match) ?? null;
}

function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** Leaves equal text alone, so that a screen reader does not repeat it. */
function write(id: string, text: string): void {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function show(id: string, text: string): void {
  write(id, text);
  byId(id).hidden = !text;
}

export const cells: HTMLElement[] = CELLS.map((_, index) => {
  const cell = element("button", "");
  cell.innerHTML = '<svg viewBox="0 0 10 10"><path d="M3 3l4 4M7 3l-4 4"/><circle cx="5" cy="5" r="2.3"/></svg>';
  cell.append(element("small", "", String(index + 1)));
  cell.tabIndex = index === 4 ? 0 : -1;
  return cell;
});

function result(match: Match, me: number): string {
  if (!match.line) return "A draw";
  return match.payout?.[me - 1] ? "You win" : `${MARKS[3 - me]} wins`;
}

function payment({ payout }: Match): string {
  const paid = (payout ?? []).flatMap((sats, at) => (sats ? `${count(sats)} sats to ${MARKS[at + 1]}` : []));
  return `The covenant paid ${paid.join(" and ")}.`;
}

/** Whether the opponent has a seat or a match to come back to, and is not here. */
function isAbandoned({ me, scene }: Page): boolean {
  return Boolean(me && scene && !scene.seated[2 - me] && (scene.held[2 - me] || scene.match));
}

export function statusLine(page: Page): string {
  const { me, turnedAway } = page;
  const match = shown(page);
  if (!me) return turnedAway ? `No seat: ${turnedAway}` : "Connecting…";
  if (match?.payout) return result(match, me);
  if (match?.next === me) return "Your turn";
  if (isAbandoned(page)) return `Waiting for ${MARKS[3 - me]} to return`;
  return match ? `${MARKS[3 - me]}’s turn` : "Waiting for an opponent";
}

function news(page: Page): string {
  const { me, scene } = page;
  if (isAbandoned(page)) return `${MARKS[3 - me]} has left.`;
  const isBehind = me && scene?.last && !scene.ready[me - 1] && scene.ready[2 - me];
  return isBehind ? `${MARKS[3 - me]} has begun the next match.` : "";
}

function drawLine(match: Match | null): void {
  const line = byId<SVGElement>("line");
  line.classList.value = match?.line ? `drawn ${MARKS[boardOf(match)[match.line[0]]]}` : "";
  if (!match?.line) return;
  const [first, , last] = match.line.map((cell) => [(cell % 3) + 0.5, Math.floor(cell / 3) + 0.5]);
  const beyond = (from: number[], to: number[], axis: number): number => to[axis] + (to[axis] - from[axis]) * 0.17;
  const ends = {
    x1: beyond(last, first, 0), y1: beyond(last, first, 1),
    x2: beyond(first, last, 0), y2: beyond(first, last, 1),
  };
  for (const [name, value] of Object.entries(ends)) line.firstElementChild?.setAttribute(name, String(value));
}

function drawBoard(match: Match | null, me: number): void {
  boardOf(match).forEach((mark, index) => {
    const cell = cells[index];
    cell.className = MARKS[mark];
    cell.classList.toggle("winning", match?.line?.includes(index) ?? false);
    cell.classList.toggle("open", mark === 0 && match?.next === me);
    cell.setAttribute("aria-label", `${index + 1}, ${CELLS[index]}, ${MARKS[mark] || "empty"}`);
  });
  drawLine(match);
}

function transactionRow({ txid, vsize, fee, move, board }: Transaction): HTMLElement {
  const state = element("span", "state", ...board.map((mark) => element("span", MARKS[mark], MARKS[mark])));
  state.setAttribute("role", "img");
  state.setAttribute("aria-label", `State: ${board.map((mark) => MARKS[mark] || "empty").join(", ")}`);
  const what = move
    ? [element("span", MARKS[move.id], MARKS[move.id]), ` plays ${CELLS[move.cell]}`]
    : ["Both players stake"];
  return element("li", "", state, element("span", "what", ...what),
    Object.assign(element("span", "txid", txid), { title: txid }),
    element("span", "cost", `${count(vsize)} vbytes\nfee ${count(fee)} sats`));
}

function drawChain(match: Match | null, scene: Scene | null): void {
  show("target", scene ? `${TARGETS[scene.target] ?? scene.target}, simulated` : "");
  const transactions = match?.transactions ?? [];
  const fees = transactions.reduce((sum, { fee }) => sum + fee, 0);
  show("summary", match
    ? `A pot of ${count(match.pot)} sats. The players have paid ${count(fees)} sats in fees.`
    : "The covenant is deployed once both seats are filled.");
  byId("transactions").replaceChildren(...transactions.map(transactionRow));
}

function drawSeries({ me, scene }: Page): void {
  const [x, o, draws] = scene?.score ?? [];
  const last = me ? scene?.last : null;
  show("score", last ? `X ${x} · O ${o} · drawn ${draws}. Last match: ${result(last, me)}.` : "");
}

function drawRefusal(refusal: Refusal | null): void {
  byId("refusal").hidden = !refusal;
  write("reason", refusal ? `The script refused: ${refusal.reason}` : "");
  for (const id of ["source", "place", "verdict"] as const) write(id, refusal?.[id] ?? "");
}

export function draw(page: Page): void {
  const { me, scene } = page;
  const match = shown(page);
  const isPlaying = Boolean(me && match?.next);
  show("status", statusLine(page));
  document.title = `${statusLine(page)} · Covenant Tic-Tac-Toe`;
  show("seat", me ? `You are ${MARKS[me]}` : "");
  byId("seat").className = `tag ${MARKS[me]}`;
  show("payout", me && match?.payout ? payment(match) : "");
  write("news", news(page));
  write("hint", page.hint);
  byId("again").hidden = !(me && match?.payout);
  show("end", isAbandoned(page) ? `Stop waiting for ${MARKS[3 - me]}` : "");
  byId("elsewhere").hidden = Boolean(me) || !page.turnedAway;
  byId<HTMLButtonElement>("cheat-turn").disabled = !isPlaying || match?.next === me;
  byId<HTMLButtonElement>("cheat-taken").disabled = !isPlaying || !boardOf(match).some(Boolean);
  byId<HTMLButtonElement>("cheat-off").disabled = !isPlaying;
  drawSeries(page);
  drawRefusal(page.refusal);
  drawBoard(match, me);
  drawChain(match, scene);
}
