// A chain to try the page on: `covenantry sim serve` at /chain, with a faucet and a miner.
// It stands in for the network. It sees no key, and knows nothing of the game.

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Plugin } from "vite";

const GIFT = "1000000";
const MANIFEST = fileURLToPath(new URL("../../Cargo.toml", import.meta.url));

/** The `covenantry` command: the one in COVENANTRY, or else this checkout's. */
function command(words: string[]): [string, string[]] {
  const cargo = ["run", "--quiet", "--manifest-path", MANIFEST, "--features", "cli", "--"];
  const program = process.env.COVENANTRY;
  return program ? [program, words] : ["cargo", [...cargo, ...words]];
}

async function sim(...words: string[]): Promise<void> {
  await promisify(execFile)(...command(["sim", ...words]));
}

async function serve(ledger: string): Promise<{ child: ChildProcess; port: string }> {
  if (!existsSync(ledger)) await sim("new", ledger, "--target", "bch");
  const child = spawn(...command(["sim", "serve", ledger]), {
    stdio: ["ignore", "pipe", "inherit"],
  });
  process.once("exit", () => child.kill());
  for await (const url of createInterface({ input: child.stdout })) {
    return { child, port: new URL(url).port };
  }
  throw new Error(`covenantry could not serve ${ledger}`);
}

async function answer(
  ledger: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const [, action, value = ""] = request.method === "POST" ? (request.url ?? "").split("/") : [];
  try {
    if (action === "fund" && /^[0-9a-f]{66}$/.test(value)) await sim("fund", ledger, value, GIFT);
    else if (action === "mine" && /^\d{1,6}$/.test(value)) await sim("mine", ledger, value);
    else response.statusCode = 404;
    response.end();
  } catch (error) {
    response.writeHead(500).end(String(error));
  }
}

export function simulator(ledger: string): Plugin {
  let child: ChildProcess | undefined;
  return {
    name: "simulator",
    apply: "serve",
    async config() {
      console.log("Starting a simulated chain. The first time, Cargo builds the command.");
      const served = await serve(ledger);
      child = served.child;
      return {
        server: { proxy: { "/chain": { target: `ws://127.0.0.1:${served.port}`, ws: true } } },
      };
    },
    configureServer(server) {
      server.middlewares.use(
        "/simulator",
        (request, response) => void answer(ledger, request, response),
      );
      server.httpServer?.once("close", () => child?.kill());
    },
  };
}
