// The page as `start.sh` serves it, and players who use it.
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const readline = require("node:readline");
const { stripVTControlCharacters } = require("node:util");
const { DESKTOP, cell, says } = require("../../../tests/web/browser.cjs");

/** It gives the page's URL, and a function that stops it. */
async function serve() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "wager-"));
  const env = { ...process.env, WAGER_LEDGER: path.join(folder, "chain.json") };
  const script = path.join(__dirname, "../start.sh");
  const child = spawn("bash", [script, "--port", "0"], { env, stdio: ["pipe", "pipe", "inherit"] });
  const stop = () => (child.kill(), fs.rmSync(folder, { recursive: true }));
  for await (const line of readline.createInterface({ input: child.stdout })) {
    const [url] = stripVTControlCharacters(line).match(/http:\S+/) ?? [];
    if (url) return { url, stop };
  }
  throw new Error("the page was not served");
}

class Player {
  static async arrive(browser, url, device = DESKTOP) {
    const player = Object.assign(new Player(), { context: await browser.newContext(device) });
    await player.open(url);
    await player.page.click("#fund");
    await player.sees("balance", "1,000,000");
    return player;
  }

  /** In a new tab, with the old one closed. */
  async open(url) {
    await this.page?.close();
    this.page = await this.context.newPage();
    await this.page.goto(url);
  }

  sees(id, text) {
    return says(this.page, id, text);
  }

  async balance() {
    return Number((await this.page.textContent("#balance")).replace(/\D/g, ""));
  }

  async sign(purpose) {
    await this.sees("purpose", purpose);
    await this.page.click("#sign");
  }

  async act(label, purpose) {
    await this.sees("act", label);
    await this.page.click("#act");
    await this.sign(purpose);
  }

  async link(status) {
    await this.sees("status", status);
    return this.page.inputValue("#link");
  }

  async invite() {
    await this.page.click("#new button");
    return this.link("Send this invitation");
  }

  async accept(invitation) {
    await this.open(invitation);
    await this.act("Accept", "Stake 10,000 sats?");
    return this.link("Send this answer back");
  }

  async move(index) {
    await this.sees("status", "Your move");
    await cell(this.page, index).click();
    await this.sign("Put");
    await this.seesTaken(index);
  }

  seesTaken(index) {
    return cell(this.page, index).filter({ hasText: /[XO]/ }).waitFor();
  }

  async board() {
    return (await this.page.locator("#board button").allTextContents())
      .map((mark) => mark || ".")
      .join("");
  }

  async useServer(url) {
    await this.page.click("text=Choose a server");
    await this.page.fill("#server", url);
    await Promise.all([this.page.waitForEvent("load"), this.page.click("#settings button")]);
  }
}

async function begin(host, guest) {
  await host.open(await guest.accept(await host.invite()));
  await host.act("Stake and start", "Stake 10,000 sats?");
  await host.sees("status", "Your move, as X");
  await guest.sees("status", "Waiting for X");
}

module.exports = { Player, begin, serve };
