import { randomHex, seatIn } from "./seat.js";
import { connect } from "./socket.js";
import { MARKS, boardOf, byId, cells, draw, shown, statusLine } from "./view.js";
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const DOUBLE_CLICK_MS = 600;
const asked = new URLSearchParams(location.search).get("room") ?? "";
const room = asked.trim().replace(/\s+/g, " ").normalize() || "default";
const page = { me: 0, scene: null, turnedAway: "", hint: "", refusal: null };
let sent = { cell: -1, at: 0, isPending: false };
const seat = await seatIn(room);
const latestTxid = () => shown(page)?.transactions.at(-1)?.txid;
function update(changes) {
    const before = [latestTxid(), statusLine(page)].join();
    Object.assign(page, changes);
    if (before !== [latestTxid(), statusLine(page)].join())
        Object.assign(page, { hint: "", refusal: null });
    draw(page);
}
function send(x, y) {
    connection.emit("turn", { x, y, after: latestTxid() });
    update({ hint: "", refusal: null });
}
const sendCell = (cell) => send(cell % 3, Math.floor(cell / 3));
function obstacle(cell) {
    const match = shown(page);
    if (!page.me)
        return "You have no seat.";
    if (!match)
        return "The match has not begun.";
    if (match.payout)
        return "This match is over.";
    if (match.next !== page.me)
        return `It is ${MARKS[3 - page.me]}’s turn.`;
    return boardOf(match)[cell] ? "That cell is taken." : "";
}
function choose(cell) {
    if (sent.isPending || (cell === sent.cell && performance.now() - sent.at < DOUBLE_CLICK_MS))
        return;
    const hint = obstacle(cell);
    if (hint)
        return update({ hint });
    sent = { cell, at: performance.now(), isPending: true };
    sendCell(cell);
}
function focusCell(index) {
    cells.forEach((cell, at) => (cell.tabIndex = at === index ? 0 : -1));
    cells[index].focus();
}
function hear(name, value) {
    if (name === "clientId") {
        seat.note(true);
        Object.assign(page, { me: Number(value), turnedAway: "" });
    }
    else if (name === "chain") {
        sent.isPending = false;
        update({ scene: value });
    }
    else if (name === "refused") {
        sent.isPending = false;
        refused(value);
    }
    else if (name === "replaced") {
        connection.stop();
        update({ me: 0, turnedAway: "you are playing in another tab" });
    }
}
function refused(refusal) {
    if (!page.me) {
        seat.note(false);
        update({ turnedAway: refusal.reason });
    }
    else if (refusal.check) {
        update({ refusal });
        byId("refusal").scrollIntoView({ block: "nearest" });
    }
    else {
        update({ hint: `Refused: ${refusal.reason}.` });
    }
}
cells.forEach((cell, index) => {
    cell.onclick = () => {
        focusCell(index);
        choose(index);
    };
    cell.onkeydown = (event) => {
        if (!ARROWS[event.key])
            return;
        event.preventDefault();
        const [right, down] = ARROWS[event.key];
        focusCell(3 * ((Math.floor(index / 3) + down + 3) % 3) + ((index + right + 3) % 3));
    };
});
byId("board").append(...cells);
document.onkeydown = ({ key, target, ctrlKey, altKey, metaKey, repeat }) => {
    const isForBoard = !(target instanceof HTMLInputElement || ctrlKey || altKey || metaKey || repeat);
    if (isForBoard && /^[1-9]$/.test(key))
        cells[Number(key) - 1].click();
};
byId("cheat-turn").onclick = () => sendCell(boardOf(shown(page)).indexOf(0));
byId("cheat-taken").onclick = () => sendCell(boardOf(shown(page)).findIndex(Boolean));
byId("cheat-off").onclick = () => send(3, 3);
for (const event of ["again", "end"]) {
    byId(event).onclick = () => {
        sent.cell = -1;
        connection.emit(event);
        focusCell(4);
    };
}
const linkTo = (name) => `${location.origin}/?${new URLSearchParams({ room: name })}`;
byId("room").value = room;
byId("elsewhere").href = linkTo(`room-${randomHex(3)}`);
Object.assign(byId("invite"), { href: linkTo(room), textContent: linkTo(room) });
byId("copy").onclick = async () => {
    try {
        await navigator.clipboard.writeText(linkTo(room));
        byId("copy").textContent = "Copied";
        setTimeout(() => (byId("copy").textContent = "Copy"), 1_500);
    }
    catch {
        getSelection()?.selectAllChildren(byId("invite"));
    }
};
const connection = connect({ room, chain: "1", seat: seat.token }, hear, () => {
    sent.isPending = false;
    update({ me: 0 });
});
draw(page);
