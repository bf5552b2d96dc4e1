// The page, in headless Chromium. With $SCREENSHOT set, it also writes the manual's picture there.
const assert = require("node:assert/strict");
const { test } = require("node:test");
const { DESKTOP, PHONE, assertAccessible, cell, launch, says } = require("./browser.cjs");
const { DRAW, serve } = require("./server.cjs");

test("the page", { timeout: 120_000 }, async (t) => {
  const server = await serve(t, "--seed", "1", ...(process.env.SCREENSHOT ? ["--port", "3000"] : []));
  const browser = await launch(t);
  const faults = [];
  async function open(url, device) {
    const page = await browser.newPage(device);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => line.type() === "error" && faults.push(line.text()));
    page.on("request", (request) => request.url().startsWith(server.url) || faults.push(request.url()));
    await page.goto(url);
    return page;
  }

  const x = await open(`${server.url}?room=lunch`, DESKTOP);
  await says(x, "status", "Waiting for an opponent");
  const invitation = await x.locator("#invite").getAttribute("href");
  const o = await open(invitation, PHONE);
  await says(o, "seat", "You are O");
  async function move(page, act) {
    await says(page, "status", "Your turn");
    await act();
  }

  await t.test("the script refuses each cheat, and its line is shown", async () => {
    await says(o, "status", "X’s turn");
    await o.getByText("Move out of turn").tap();
    await says(o, "source", '.check("player signed"');
    await o.getByText("Play off the board").tap();
    await says(o, "source", "Int<0, 8>");
    await move(x, () => cell(x, 4).click());
    await move(o, () => cell(o, 1).tap());
    await move(x, () => x.getByText("Take a taken cell").click());
    await says(x, "source", '.check("cell is empty"');
    await says(x, "place", /tictactoe_compact\.rs:\d+/);
    assert.equal(await o.locator("#refusal").isVisible(), false, "an old refusal stays");
    await assertAccessible(x);
  });

  await t.test("a third visitor gets no seat, and a reload resumes", async () => {
    const third = await open(invitation, DESKTOP);
    await says(third, "status", "the room is full");
    await third.close();
    await o.goto("about:blank");
    await move(x, () => x.keyboard.press("1"));
    await says(x, "status", "Waiting for O to return");
    await o.goto(invitation);
    await o.getByLabel("top left, X").waitFor();
  });

  await t.test("a win by keyboard shows the line, the chain and the payout", async () => {
    await move(o, () => cell(o, 2).tap());
    await move(x, async () => {
      for (const key of ["ArrowDown", "ArrowDown", "ArrowLeft", "Enter"]) await x.keyboard.press(key);
    });
    await says(x, "status", "You win");
    assert.ok(await x.evaluate(() => document.activeElement.matches("button:focus-visible")), "the focus is lost");
    await assertAccessible(o);
    await says(o, "status", "X wins");
    const winning = await o.locator(".winning").evaluateAll((cells) => cells.map((it) => it.ariaLabel));
    assert.deepEqual(winning, ["1, top left, X", "5, centre, X", "9, bottom right, X"]);
    await says(o, "payout", "The covenant paid 100,000 sats to X.");
    const rows = await o.locator("#transactions li").allTextContents();
    assert.equal(rows.length, 6);
    for (const row of rows) assert.match(row, /[0-9a-f]{64}[\d,]+ vbytes\nfee [\d,]+ sats$/);
    assert.equal(await o.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
    const top = async (id) => (await o.locator(`#${id}`).boundingBox()).y;
    assert.ok((await top("payout")) - (await top("status")) < 60, "the payout is far from the result");
    for (const target of await o.locator("button:visible, a:visible, input").all()) {
      const { width, height } = await target.boundingBox();
      assert.ok(Math.min(width, height) >= 44, `${await target.textContent()} is hard to tap`);
    }
    if (process.env.SCREENSHOT) {
      await x.evaluate(() => document.activeElement.blur());
      await x.screenshot({ path: process.env.SCREENSHOT, fullPage: true, animations: "disabled" });
    }
  });

  await t.test("the next match is a draw", async () => {
    for (const page of [x, o]) await page.getByText("Play again").click();
    for (const [index, at] of DRAW.entries()) {
      const page = [x, o][index % 2];
      await move(page, () => cell(page, at).click());
      await cell(page, at).and(page.locator(".X, .O")).waitFor();
    }
    await says(x, "status", "A draw");
    await says(o, "payout", "50,000 sats to X and 50,000 sats to O");
  });

  await t.test("a room's name stays text", async () => {
    const name = '"><img src=x onerror=alert(1)> & é';
    await x.getByLabel("Room").fill(name);
    await x.keyboard.press("Enter");
    await says(x, "status", "Waiting for an opponent");
    await o.goto(await x.locator("#invite").getAttribute("href"));
    await says(x, "status", "Your turn");
    assert.equal(await o.getByLabel("Room").inputValue(), name);
    assert.equal(await o.locator("img").count(), 0);
  });

  assert.deepEqual(faults, []);
});
