// Whole matches in Chromium, between two browsers that each keep their own key.
const assert = require("node:assert/strict");
const { after, before, test } = require("node:test");
const { PHONE, assertAccessible, cell, launch, says } = require("../../../tests/web/browser.cjs");
const { proxy } = require("../../../tests/web/proxy.cjs");
const { Player, begin, serve } = require("./table.cjs");

let server;
before(async () => (server = await serve()));
after(() => server.stop());

async function pair(t, guestsDevice) {
  const browser = await launch(t);
  return [
    await Player.arrive(browser, server.url),
    await Player.arrive(browser, server.url, guestsDevice),
  ];
}

async function play(players, cells) {
  for (const [turn, index] of cells.entries()) {
    await players[turn % 2].move(index);
    await players[1 - (turn % 2)].seesTaken(index);
  }
}

function edited(link, changes) {
  const url = new URL(link);
  url.hash = new URLSearchParams({
    ...Object.fromEntries(new URLSearchParams(url.hash.slice(1))),
    ...changes,
  });
  return url.href;
}

test("a win, by keyboard against a phone, through a reload and a closed tab", async (t) => {
  const [host, guest] = await pair(t, PHONE);
  await begin(host, guest);
  await cell(guest.page, 0).tap({ force: true });
  await guest.sees("hint", "It is not your turn");

  await host.page.keyboard.press("1");
  await host.sees("outputs", /The pot20,000 sats/);
  await host.sees("outputs", /The other player546 sats/);
  await assertAccessible(host.page);
  await host.page.keyboard.press("Escape");
  await host.sees("hint", "Nothing was signed");
  await host.page.keyboard.press("ArrowRight");
  await host.page.keyboard.press("Enter");
  await host.sees("purpose", "Put X in the top middle?");
  await host.page.keyboard.press("Enter");

  await guest.sees("status", "Your move, as O");
  await cell(guest.page, 1).tap({ force: true });
  await guest.sees("hint", "The top middle is taken");
  await guest.page.reload();
  await guest.move(3);
  await host.open(server.url);
  await host.page.click("#matches a");
  await play([host, guest], [0, 4, 2]);

  await host.sees("status", "You won");
  await host.sees("detail", "paid you 20,000 sats");
  await guest.sees("status", "You lost");
  await guest.page.reload();
  await guest.sees("status", "You lost");
  assert.equal(await guest.board(), "XXXOO....");
  assert.ok((await host.balance()) > 1_004_000 && (await guest.balance()) < 990_000);
  assert.ok(await guest.page.evaluate("document.documentElement.scrollWidth <= innerWidth"));
  await assertAccessible(guest.page);
  const result = await guest.page.locator("#detail").boundingBox();
  assert.ok(result.y + result.height < PHONE.viewport.height);
});

test("a draw, through lag and cuts", async (t) => {
  const [host, guest] = await pair(t);
  const line = await proxy(t, server);
  await guest.useServer(`${line.url.replace("http", "ws")}chain`);
  line.lag = 15;
  await begin(host, guest);
  await play([host, guest], [0, 1]);

  line.isDown = true;
  line.cut();
  await guest.sees("trouble", "out of reach");
  await host.move(2);
  line.isDown = false;
  await guest.sees("status", "Your move");
  await cell(guest.page, 4).dblclick();
  await guest.sign("Put O in the centre?");
  line.cut();
  await guest.seesTaken(4);
  await play([host, guest], [3, 5, 7, 6, 8]);
  for (const player of [host, guest]) {
    await player.sees("status", "A draw");
    await player.sees("detail", "paid you 10,000 sats");
    assert.equal(await player.page.locator("#history li").count(), 10);
  }
});

test("a forfeit, once the deadline has passed", async (t) => {
  const [host, guest] = await pair(t);
  await begin(host, guest);
  await host.move(4);
  await host.sees("status", "Waiting for O");
  assert.ok(await host.page.isHidden("#act"));
  await host.page.click("#mine");
  await guest.sees("detail", "You are late");
  await host.act("Claim the pot", "Claim 20,000 sats?");
  await host.sees("status", "You won on time");
  await guest.sees("status", "You lost on time");
});

test("the host signs no answer that is not the invitation's, or that is withdrawn", async (t) => {
  const [host, guest] = await pair(t);
  const invitation = await host.invite();
  for (const [changes, why] of [
    [{ stake: 50_000 }, "its pot is not the two stakes"],
    [{ period: 145 }, "other props"],
  ]) {
    const cheat = await Player.arrive(guest.context.browser(), server.url);
    await cheat.open(edited(invitation, changes));
    await cheat.act("Accept", "Stake");
    await host.open(await cheat.link("Send this answer back"));
    await host.sees("detail", why);
    assert.ok(await host.page.isHidden("#act"));
  }

  const answer = await guest.accept(invitation);
  await host.open(answer.slice(0, -40));
  await host.sees("status", /will not do|damaged/);
  await guest.act("Withdraw", "Move your coins");
  await guest.sees("detail", "nothing is staked");
  await host.open(answer);
  await host.sees("detail", "it was withdrawn");
  assert.equal(await host.balance(), 1_000_000);
});

test("an answer that has waited too long is refused", async (t) => {
  const [host, guest] = await pair(t);
  const answer = await guest.accept(await host.invite());
  await fetch(`${server.url}simulator/mine/100`, { method: "POST" });
  await host.open(answer);
  await host.sees("detail", "too little is left of your first turn");
  await fetch(`${server.url}simulator/mine/44`, { method: "POST" });
  await guest.open(server.url);
  await guest.sees("matches", "Withdraw your answer now");
});

test("a stored key that is damaged is reported, and kept", async (t) => {
  const player = await Player.arrive(await launch(t), server.url);
  await player.page.evaluate("localStorage['wager/1/key'] += 'x'");
  const stored = await player.page.evaluate("localStorage['wager/1/key']");
  await player.page.reload();
  await player.sees("trouble", "is damaged");
  assert.equal(await player.page.evaluate("localStorage['wager/1/key']"), stored);
});

test("a second tab cannot write over an answer, nor a second match pass for the first", async (t) => {
  const [host, guest] = await pair(t);
  const first = await host.invite();
  await host.open(server.url);
  const second = await host.invite();
  const forgotten = await guest.context.newPage();
  await forgotten.goto(first);
  await forgotten.click("#act");
  await says(forgotten, "purpose", "Stake");

  const unused = await guest.accept(second);
  await host.open(await guest.accept(first));
  await host.act("Stake and start", "Stake");
  await guest.sees("status", "Waiting for X");
  await forgotten.click("#sign");
  await says(forgotten, "hint", "Another tab has signed");
  await forgotten.close();
  await guest.open(first);
  await guest.sees("status", "Waiting for X");
  await guest.open(second);
  await guest.sees("detail", "nothing is staked");
  await host.open(unused);
  await host.sees("detail", "Ask for a new one");
});

test("a guest takes no link that is cut short, and no stake that leaves nothing to move with", async (t) => {
  const [host, guest] = await pair(t);
  const invitation = await host.invite();
  await guest.open(invitation.slice(0, -1));
  await guest.sees("status", "This link is damaged");
  await guest.open(edited(invitation, { stake: 999_000 }));
  await guest.page.click("#act");
  await guest.sees("hint", "Your wallet needs 7,000 sats more");
});

test("a host can withdraw from stakes that the chain refuses", async (t) => {
  const [host, guest] = await pair(t);
  const answer = await guest.accept(await host.invite());
  const proposal = new URLSearchParams(new URL(answer).hash.slice(1)).get("proposal");
  const honest = Buffer.from(proposal, "base64url").toString();
  // Two bytes in the middle of the signature's first number.
  const forged = honest.replace(/(304.022.[0-9a-f]{20})[0-9a-f]{4}/, "$1abcd");
  assert.notEqual(forged, honest);
  await host.open(edited(answer, { proposal: Buffer.from(forged).toString("base64url") }));
  await host.act("Stake and start", "Stake");
  await host.sees("status", "The chain refuses the stakes");
  await host.act("Withdraw", "Move your coins");
  await host.sees("status", /will not do|Send this invitation/);
});
