// Headless Chromium, and what the tests look for on the page.
const { chromium } = require("playwright-core");

const DESKTOP = { viewport: { width: 1100, height: 720 }, deviceScaleFactor: 1.5 };
const PHONE = { viewport: { width: 340, height: 640 }, hasTouch: true, isMobile: true };

const cell = (page, index) => page.locator("#board button").nth(index);
const says = (page, id, text) => page.locator(`#${id}:visible`, { hasText: text }).waitFor();

// The browser is closed when the test `t` ends.
async function launch(t) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-quic"] });
  t.after(() => browser.close());
  return browser;
}

module.exports = { DESKTOP, PHONE, cell, launch, says };
