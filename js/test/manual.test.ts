// Builds the project of docs/browser.md from that page's code and the packed tarball, and plays it.

import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { build, createServer, preview } from "vite";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { covenantry } from "./served.js";
import { artifactText } from "./stage.js";

const root = join(import.meta.dirname, "built/manual");
const write = (name: string, text: string) => writeFileSync(join(root, name), text);

function run(command: string, ...args: string[]) {
  const { status, stdout, stderr } = spawnSync(command, args, { cwd: root, encoding: "utf8" });
  expect(status, stdout + stderr).toBe(0);
}

beforeAll(() => {
  rmSync(root, { recursive: true, force: true });
  mkdirSync(join(root, "src"), { recursive: true });
  const page = readFileSync(new URL("../../docs/browser.md", import.meta.url), "utf8");
  for (const [, code] of page.matchAll(/^```(?:ts|html)\n(.*?)^```/gms)) {
    // Each block opens with a comment that names its file.
    write(/^(?:\/\/|<!--) (\S+)/.exec(code!)![1]!, code!);
  }
  write("src/game.json", artifactText("TicTacToe"));
  write("src/game.ts", covenantry("types", join(root, "src/game.json")));
  write("package.json", '{ "type": "module" }');
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    target: "es2022",
    module: "preserve",
  };
  write("tsconfig.json", JSON.stringify({ compilerOptions }));
  write("vite.config.js", "export default {};");
  const tarball = execFileSync("npm", ["pack", "--silent", "../../.."], {
    cwd: root,
    encoding: "utf8",
  });
  run("npm", "install", "--offline", "--no-audit", `./${tarball.trim()}`);
});

test("its code compiles, and its own test passes", () => {
  run("npx", "tsc");
  run("npx", "vitest", "run");
});

const options = { root, logLevel: "error", server: { host: "127.0.0.1" } } as const;
const servers = {
  "the development server": async () => (await createServer(options)).listen(),
  "a production build": () => build(options).then(() => preview(options)),
};

test.each(Object.entries(servers))("Chromium plays it to a win, from %s", async (_, start) => {
  const server = await start();
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  onTestFinished(() => browser.close().then(() => server.close()));
  const page = await browser.newPage();
  const errors: Error[] = [];
  page.on("pageerror", (error) => errors.push(error));
  await page.goto(server.resolvedUrls!.local[0]!);

  const moves = [
    [0, "O to move"],
    [0, "cell is empty"],
    [3, "X to move"],
    [1, "O to move"],
    [4, "X to move"],
    [2, "10000 sats"],
  ] as const;
  await page.getByText("X to move").waitFor();
  for (const [cell, status] of moves) {
    await page.getByRole("button").nth(cell).click();
    await page.getByText(status).waitFor();
  }
  expect(await page.getByRole("button").allTextContents()).toEqual([..."XXXOO", "", "", "", ""]);
  expect(errors).toEqual([]);
});
