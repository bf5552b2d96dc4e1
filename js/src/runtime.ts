// The way into the Rust runtime, whose side is the library's `npm` module.

import { CovenantryError, errorOf, messageOf, type Report } from "./errors.js";
import start, { ask as askInJson } from "./glue.js";

const wasm = new URL("./covenantry.wasm", import.meta.url);
await start({
  // An import of `node:fs` would trouble bundlers.
  module_or_path:
    wasm.protocol === "file:" ? process.getBuiltinModule("node:fs").readFileSync(wasm) : wasm,
});

const unreachable = new FinalizationRegistry<number>((handle) => ask("object.release", { handle }));

/** A Rust value, which is dropped once nothing here refers to it. */
export class Handle {
  constructor(private readonly id: number) {
    unreachable.register(this, id);
  }

  /** Drops it at once. */
  release(): void {
    ask("object.release", { handle: this.id });
  }

  toJSON(): number {
    return this.id;
  }
}

/** What came of a request to the network. */
export type Given =
  | { lost: string }
  | { text: string; id: number }
  | { text: string; status: number; retryAfter: string | null; now: number };

/** Makes one request to the network. The runtime reads the reply, and decides on any retry. */
export type Carrier<Need> = (need: Need) => Promise<Given>;

type Answer<T, Need> = { ok: T } | { need: Need | { pause: number }; job: number };

function written(_: string, value: unknown): unknown {
  return typeof value === "bigint" ? value.toString() : value;
}

function read(_: string, value: unknown): unknown {
  const isBig = typeof value === "object" && value !== null && "$bigint" in value;
  return isBig ? BigInt(value.$bigint as string) : value;
}

function exchange<T, Need>(request: object): Answer<T, Need> {
  const text = JSON.stringify(request, written);
  let answer: Answer<T, Need> | { error: Report };
  try {
    answer = JSON.parse(askInJson(text), read) as typeof answer;
  } catch (cause) {
    throw new CovenantryError("internal", `the runtime failed: ${messageOf(cause)}`, { cause });
  }
  if ("error" in answer) throw errorOf(answer.error);
  return answer;
}

/** Performs an operation that needs no network. */
export function ask<T>(op: string, fields: object = {}): T {
  return (exchange({ ...fields, op }) as { ok: T }).ok;
}

/** Performs an operation, and carries each request that it stops for. */
export async function askOver<T, Need extends object>(
  carry: Carrier<Need>,
  op: string,
  fields: object,
): Promise<T> {
  let job: number | undefined;
  let given: Given | object | undefined;
  try {
    for (;;) {
      const answer = exchange<T, Need>({ ...fields, op, job, given });
      if ("ok" in answer) return answer.ok;
      job = answer.job;
      given = "pause" in answer.need ? await pause(answer.need.pause) : await carry(answer.need);
    }
  } finally {
    if (job !== undefined) ask("object.release", { handle: job });
  }
}

function pause(milliseconds: number): Promise<object> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds, {}));
}
