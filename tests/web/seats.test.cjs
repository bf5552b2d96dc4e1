// Players on a bad network keep their seats, their results and their patience.
const assert = require("node:assert/strict");
const { mkdtempSync, rmSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { test } = require("node:test");
const { cell, launch, says } = require("./browser.cjs");
const { proxy } = require("./proxy.cjs");
const { WIN, serve } = require("./server.cjs");

test("seats and results", { timeout: 240_000 }, async (t) => {
  const folder = mkdtempSync(`${tmpdir()}/rooms-`);
  const options = ["--save", `${folder}/rooms.json`, "--grace", "0"];
  const server = await serve(t, ...options);
  const browser = await launch(t);
  const faults = [];

  // Each visitor has a browser profile and a line of their own.
  async function visit(t, room) {
    const [line, context] = [await proxy(t, server), await browser.newContext()];
    t.after(() => context.close());
    const page = await context.newPage();
    page.on("pageerror", (error) => faults.push(error.message));
    await page.goto(`${line.url}?${new URLSearchParams({ room })}`);
    return Object.assign(page, { line });
  }
  async function pair(t, room, spelling = room) {
    const x = await visit(t, room);
    await says(x, "seat", "You are X");
    const o = await visit(t, spelling);
    await says(o, "seat", "You are O");
    return [x, o];
  }
  async function play(players, from, to) {
    for (let index = from; index < to; index++) {
      await says(players[index % 2], "status", "Your turn");
      await cell(players[index % 2], WIN[index]).click();
      await cell(players[index % 2], WIN[index]).and(players[index % 2].locator(".X, .O")).waitFor();
    }
  }

  await t.test("a waiting third tab does not take the seat of a player who reloads", async (t) => {
    const [x, o] = await pair(t, "Café", " Cafe\u0301 ");
    const third = await visit(t, "Café");
    await says(third, "status", "the room is full");
    const url = x.url();
    await x.goto("about:blank");
    await says(o, "news", "X has left");
    await third.reload();
    await says(third, "status", "the room is full");
    await x.goto(url);
    await says(x, "status", "Your turn");
    await third.getByText("Start a new room").click();
    await says(third, "status", "Waiting for an opponent");
  });

  await t.test("a seat comes back at once after a silent drop, and after a closed tab", async (t) => {
    const [x, o] = await pair(t, "silent");
    await play([x, o], 0, 1);
    o.line.silence();
    await o.reload();
    await says(o, "status", "Your turn");
    const url = o.url();
    await o.close({ runBeforeUnload: true });
    await says(x, "news", "O has left");
    const again = await o.context().newPage();
    await again.goto(url);
    await says(again, "status", "Your turn");
  });

  await t.test("one browser's seats outlast a crash, a tab too many, and closing both", async (t) => {
    const x = await visit(t, "tabs");
    await says(x, "seat", "You are X");
    const [context, url] = [x.context(), x.url()];
    async function open(id, text) {
      const page = await context.newPage();
      await page.goto(url);
      await says(page, id, text);
      return page;
    }
    const o = await open("seat", "You are O");
    await play([x, o], 0, 1);
    const spare = await open("status", "the room is full");
    (await context.newCDPSession(x)).send("Page.crash").catch(() => {});
    await x.waitForEvent("crash");
    await x.close();
    await spare.reload();
    await says(spare, "seat", "You are X");

    await Promise.all([o.close(), spare.close()]);
    const both = [await open("seat", "You are"), await open("seat", "You are")];
    const seats = await Promise.all(both.map((page) => page.textContent("#seat")));
    assert.deepEqual(seats.sort(), ["You are O", "You are X"]);
  });

  await t.test("the result outlasts being offline, a reload and the next match", async (t) => {
    const [x, o] = await pair(t, "result");
    await play([x, o], 0, 4);
    o.line.isDown = true;
    o.line.cut();
    await play([x, o], 4, 5);
    o.line.isDown = false;
    await says(o, "status", "X wins");
    await o.reload();
    await says(o, "payout", "100,000 sats to X");
    await x.getByText("Play again").click();
    await says(x, "status", "Your turn");
    await says(x, "score", "X 1 · O 0 · drawn 0. Last match: You win.");
    await says(o, "news", "X has begun the next match");
    await says(o, "status", "X wins");
  });

  await t.test("a double click is one move, and a click in vain is answered", async (t) => {
    const [x, o] = await pair(t, "clicks");
    await cell(o, 8).click();
    await says(o, "hint", "It is X’s turn");
    await play([x, o], 0, 4);
    await says(x, "status", "Your turn");
    assert.equal(await o.locator("#hint").textContent(), "");
    await cell(x, WIN[0]).click();
    await says(x, "hint", "That cell is taken");
    x.line.lag = 300;
    await cell(x, WIN[4]).dblclick();
    await says(x, "status", "You win");
    assert.deepEqual(await x.locator("#hint, #reason").allTextContents(), ["", ""]);
    await x.getByText("Play again").click();
    await says(x, "status", "Your turn");
    assert.equal(await x.locator("#transactions li").count(), 1);
  });

  await t.test("an abandoned match can be ended", async (t) => {
    const [x, o] = await pair(t, "abandoned");
    await play([x, o], 0, 1);
    await o.close();
    await x.getByText("Stop waiting for O").click();
    await says(x, "status", "Waiting for an opponent");
    await says(await visit(t, "abandoned"), "seat", "You are O");
    await says(x, "status", "Your turn");
  });

  await t.test("after a restart, the player who is back first does not change sides", async (t) => {
    const [x, o] = await pair(t, "restart");
    await play([x, o], 0, 4);
    x.line.isDown = true;
    await server.kill();
    await says(o, "status", "Connecting");
    Object.assign(server, await serve(t, ...options));
    await says(o, "status", "Waiting for X to return");
    x.line.isDown = false;
    await play([x, o], 4, 5);
    await says(x, "status", "You win");
  });

  rmSync(folder, { recursive: true });
  assert.deepEqual(faults, []);
});
