// The protocol, as the socket.io-client package sees it. Every event is checked, in order.
const assert = require("node:assert/strict");
const { mkdtempSync, rmSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { test } = require("node:test");
const { WIN, DRAW, serve } = require("./server.cjs");

const LIMIT = { timeout: 120_000 };
const EMPTY = [[0, 0, 0], [0, 0, 0], [0, 0, 0]];

function join(t, { url }, room, { library = "socket.io-client", ...options } = {}) {
  const query = room ? { room } : {};
  const socket = require(library)(url, { forceNew: true, reconnection: false, timeout: 60_000, query, ...options });
  t.after(() => socket.close());
  const heard = [];
  let wake = () => {};
  const hear = (...event) => (heard.push(event), wake());
  if (socket.onAny) socket.onAny(hear);
  else for (const name of ["clientId", "start", "continue", "turn", "over", "refused"]) socket.on(name, hear.bind(null, name));
  for (const name of ["disconnect", "connect_error"]) socket.on(name, hear.bind(null, name));
  async function next() {
    while (!heard.length) await new Promise((resolve) => (wake = resolve));
    return heard.shift();
  }
  return { socket, next, expect: async (...event) => assert.deepEqual(await next(), event) };
}

async function pair(...where) {
  const x = join(...where);
  await x.expect("clientId", "1");
  const o = join(...where);
  await o.expect("clientId", "2");
  await x.expect("start", 1);
  await o.expect("start", 1);
  await o.expect("continue", 1, EMPTY);
  return [x, o];
}

// Plays `cells` from the index `from` up to `to`.
async function play(players, cells, from = 0, to = cells.length) {
  for (let index = from; index < to; index++) {
    const move = { x: cells[index] % 3, y: Math.floor(cells[index] / 3) };
    players[index % 2].socket.emit("turn", move);
    for (const player of players) await player.expect("turn", { ...move, next: 2 - (index % 2) });
  }
}

async function over(players, id) {
  for (const player of players) {
    await player.expect("over", { over: true, id });
    await player.expect("start", 1);
  }
}

// The server may hear of a new client before it hears that the old one has left.
async function rejoin(seat, ...where) {
  for (;;) {
    const client = join(...where);
    const [name, id] = await client.next();
    if (name === "refused") continue;
    assert.deepEqual([name, id], ["clientId", seat]);
    return client;
  }
}

for (const target of ["opcat", "tapscript"]) {
  test(`matches on ${target}`, LIMIT, async (t) => {
    const server = await serve(t, "--target", target);

    for (const library of ["socket.io-client", "socket.io-client-2"]) {
      for (const transports of [["polling", "websocket"], ["polling"], ["websocket"]]) {
        await t.test(`a win and a draw, with ${library} over ${transports}`, async (t) => {
          const players = await pair(t, server, t.name.slice(-50), { library, transports });
          await play(players, WIN);
          await over(players, 1);
          await play(players, DRAW);
          await over(players, 0);
        });
      }
    }

    await t.test("a third client is disconnected from the default room", async (t) => {
      const players = await pair(t, server);
      const third = join(t, server);
      await third.expect("refused", { reason: "the room is full", check: null });
      await third.expect("disconnect", "io server disconnect", undefined);
      await play(players, WIN);
      await over(players, 1);
    });

    await t.test("the match waits for a player to reconnect", async (t) => {
      const players = await pair(t, server, "waits");
      await play(players, WIN, 0, 3);
      players[0].socket.close();
      players[0] = await rejoin("1", t, server, "waits");
      await players[0].expect("continue", 2, [[1, 1, 0], [2, 0, 0], [0, 0, 0]]);
      await play(players, WIN, 3);
      await over(players, 1);
    });

    await t.test("two rooms keep apart", async (t) => {
      const [first, second] = [await pair(t, server, "één"), await pair(t, server, "two & <b>")];
      for (let index = 0; index < WIN.length; index++) {
        await play(first, WIN, index, index + 1);
        await play(second, DRAW, index, index + 1);
      }
      await over(first, 1);
      await play(second, DRAW, WIN.length);
      await over(second, 0);
    });

    await t.test("bad moves and malformed payloads harm nobody", async (t) => {
      const [x, o] = await pair(t, server, "bad");
      await play([x, o], WIN, 0, 1);
      for (const [player, payload, check] of [
        [x, [{ x: 1, y: 1 }], "player signed"],
        [o, [{ x: 0, y: 0 }], "cell is empty"],
        [o, [{ x: 3, y: 0 }], "Argument"],
        ...[[], [null], ["4"], [{ x: "1", y: [] }], [Buffer.from("x")]].map((bad) => [o, bad, null]),
      ]) {
        player.socket.emit("turn", ...payload);
        const [name, refusal] = await player.next();
        assert.deepEqual([name, refusal.check], ["refused", check]);
      }
      await play([x, o], WIN, 1);
      await over([x, o], 1);
    });

    await t.test("other origins are allowed", async () => {
      const origin = "http://localhost:8080";
      const reply = await fetch(`${server.url}socket.io/?EIO=4&transport=polling`, { headers: { origin } });
      assert.equal(reply.headers.get("access-control-allow-origin"), origin);
    });
  });
}

test("200 rooms at once lose no move, even across a kill", LIMIT, async (t) => {
  const folder = mkdtempSync(`${tmpdir()}/rooms-`);
  const options = ["--save", `${folder}/rooms.json`];
  const rooms = Array.from({ length: 200 }, (_, index) => `room ${index}`);

  let server = await serve(t, ...options);
  const seated = await Promise.all(rooms.map((room) => pair(t, server, room)));
  await Promise.all(seated.map(async (players) => {
    await play(players, DRAW);
    await over(players, 0);
    await play(players, WIN, 0, 3);
  }));
  await server.kill();

  server = await serve(t, ...options);
  t.after(() => rmSync(folder, { recursive: true }));
  await Promise.all(rooms.map(async (room) => {
    const players = [];
    for (const seat of ["1", "2"]) {
      players.push(await rejoin(seat, t, server, room));
      await players.at(-1).expect("continue", 2, [[1, 1, 0], [2, 0, 0], [0, 0, 0]]);
    }
    await play(players, WIN, 3);
    await over(players, 1);
  }));
});
