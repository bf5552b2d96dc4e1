// The `covenantry` command, and a ledger that it serves on loopback.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Target } from "covenantry";
import { onTestFinished } from "vitest";
import { alice } from "./stage.js";

const COMMAND =
  process.env.COVENANTRY ??
  fileURLToPath(new URL("../../target/debug/covenantry", import.meta.url));

export function covenantry(...args: string[]): string {
  return execFileSync(COMMAND, args, { encoding: "utf8" });
}

/** The address of a chain on which Alice has a million satoshis. It lasts until the test ends. */
export async function serve(target: Target): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "covenantry-"));
  const ledger = join(folder, "chain.json");
  covenantry("sim", "new", ledger, "--target", target);
  covenantry("sim", "fund", ledger, alice.publicKey, "1000000");
  const server = spawn(COMMAND, ["sim", "serve", ledger], { stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(async () => {
    server.kill();
    await once(server, "exit");
    rmSync(folder, { recursive: true });
  });
  const [line] = await once(server.stdout, "data");
  return String(line).trim().replace("tcp://", "ws://");
}
