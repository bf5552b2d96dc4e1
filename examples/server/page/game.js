// The page knows no rules: it draws the server's latest `chain` event. Whatever comes from outside
// is set as text, never as markup.
const MARKS = ["", "X", "O"];
const CELLS = [
  "top left", "top", "top right", "left", "centre", "right", "bottom left", "bottom", "bottom right",
];
const TARGETS = { opcat: "OP_CAT Layer", tapscript: "Bitcoin tapscript", bch: "Bitcoin Cash" };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/* global connect */

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const room = new URLSearchParams(location.search).get("room") || "default";

let me = 0; // 1 or 2 while seated
let live = null; // the latest `chain` event
let finished = null; // a match that has ended, on show until "Play again"
let turnedAway = ""; // why the server gave no seat

const shown = () => finished ?? live?.match;
const boardOf = (match) => match?.transactions.at(-1).board ?? Array(9).fill(0);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function show(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
}

function statusLine() {
  if (!me) return turnedAway ? `No seat: ${turnedAway}` : "Connecting…";
  if (finished?.line) return finished.payout[me - 1] ? "You win" : `${MARKS[3 - me]} wins`;
  if (finished) return "A draw";
  if (!live?.match) return "Waiting for an opponent";
  if (live.match.next === me) return "Your turn";
  return live.seated[2 - me] ? `${MARKS[3 - me]}’s turn` : `Waiting for ${MARKS[3 - me]} to return`;
}

function drawBoard(match) {
  boardOf(match).forEach((mark, index) => {
    const cell = cells[index];
    cell.className = MARKS[mark];
    cell.classList.toggle("winning", match?.line?.includes(index) ?? false);
    cell.setAttribute("aria-label", `${CELLS[index]}, ${MARKS[mark] || "empty"}`);
    cell.setAttribute("aria-disabled", mark !== 0 || match?.next !== me);
  });
  byId("line").classList.value = match?.line ? `drawn ${MARKS[boardOf(match)[match.line[0]]]}` : "";
  if (match?.line) {
    const [first, , last] = match.line.map((cell) => [(cell % 3) + 0.5, Math.floor(cell / 3) + 0.5]);
    const beyond = (from, to, axis) => to[axis] + (to[axis] - from[axis]) * 0.17;
    const ends = {
      x1: beyond(last, first, 0), y1: beyond(last, first, 1),
      x2: beyond(first, last, 0), y2: beyond(first, last, 1),
    };
    for (const [name, value] of Object.entries(ends)) byId("line").firstChild.setAttribute(name, value);
  }
}

function transactionRow({ txid, vsize, fee, move, board }) {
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

function drawChain(match) {
  show("target", live && `${TARGETS[live.target] ?? live.target}, simulated`);
  const transactions = match?.transactions ?? [];
  const fees = transactions.reduce((sum, { fee }) => sum + fee, 0);
  show("summary", match
    ? `A pot of ${count(match.pot)} sats. The players have paid ${count(fees)} sats in fees.`
    : "The covenant is deployed once both seats are filled.");
  byId("transactions").replaceChildren(...transactions.map(transactionRow));
  const paid = (match?.payout ?? []).flatMap((sats, at) => sats ? `${count(sats)} sats to ${MARKS[at + 1]}` : []);
  show("payout", paid.length ? `The covenant paid ${paid.join(" and ")}.` : "");
}

function draw() {
  const match = shown();
  const isPlaying = Boolean(me && match?.next);
  show("status", statusLine());
  document.title = `${statusLine()} · Covenant Tic-Tac-Toe`;
  show("seat", me ? `You are ${MARKS[me]}` : "");
  byId("seat").className = `tag ${MARKS[me]}`;
  byId("again").hidden = !finished;
  byId("cheat-turn").disabled = !isPlaying || match.next === me;
  byId("cheat-taken").disabled = !isPlaying || !boardOf(match).some(Boolean);
  byId("cheat-off").disabled = !isPlaying;
  drawBoard(match);
  drawChain(match);
}

function play(cell) {
  emit("turn", { x: cell % 3, y: Math.floor(cell / 3) });
}

function focusCell(index) {
  cells.forEach((cell, at) => (cell.tabIndex = at === index ? 0 : -1));
  cells[index].focus();
}

const cells = CELLS.map((_, index) => {
  const cell = element("button", "");
  cell.innerHTML = '<svg viewBox="0 0 10 10"><path d="M3 3l4 4M7 3l-4 4"/><circle cx="5" cy="5" r="2.3"/></svg>';
  cell.tabIndex = index === 4 ? 0 : -1;
  cell.onclick = () => {
    focusCell(index);
    if (cell.getAttribute("aria-disabled") === "false") play(index);
  };
  cell.onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [right, down] = ARROWS[event.key];
    focusCell(3 * ((Math.floor(index / 3) + down + 3) % 3) + ((index + right + 3) % 3));
  };
  return cell;
});
byId("board").append(...cells);

document.onkeydown = ({ key, target, ctrlKey, altKey, metaKey }) => {
  const isForBoard = target.tagName !== "INPUT" && !ctrlKey && !altKey && !metaKey;
  if (isForBoard && /^[1-9]$/.test(key)) cells[key - 1].click();
};
byId("cheat-turn").onclick = () => play(boardOf(shown()).indexOf(0));
byId("cheat-taken").onclick = () => play(boardOf(shown()).findIndex(Boolean));
byId("cheat-off").onclick = () => emit("turn", { x: 3, y: 3 });
byId("again").onclick = () => {
  finished = null;
  byId("refusal").hidden = true;
  draw();
  focusCell(4);
};

const invitation = `${location.origin}/?${new URLSearchParams({ room })}`;
byId("room").value = room;
Object.assign(byId("invite"), { href: invitation, textContent: invitation });
byId("copy").onclick = async () => {
  try {
    await navigator.clipboard.writeText(invitation);
    show("copy", "Copied");
    setTimeout(() => show("copy", "Copy"), 1_500);
  } catch {
    // Browsers keep the clipboard from plain HTTP on any host but their own.
    getSelection().selectAllChildren(byId("invite"));
  }
};

const emit = connect({ room, chain: 1 }, {
  clientId(id) {
    [me, turnedAway] = [Number(id), ""];
  },
  chain(event) {
    live = event;
    if (live.match?.payout) finished = live.match;
    draw();
  },
  refused({ reason, check, source, place, verdict }) {
    if (!me) {
      turnedAway = reason;
      return draw();
    }
    const texts = { reason: `${check ? "The script refused" : "Refused"}: ${reason}`, source, place, verdict };
    for (const [id, text] of Object.entries(texts)) byId(id).textContent = text ?? "";
    byId("refusal").hidden = false;
    byId("refusal").scrollIntoView({ block: "nearest" });
  },
  closed() {
    me = 0;
    draw();
  },
});
draw();
