// Fails if all that a page downloads is over the limit, once gzipped.

import { readdirSync, readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";

const LIMIT = 700_000;

const dist = new URL("../dist/", import.meta.url);
const files = readdirSync(dist, { recursive: true }).filter((name) => /\.(js|wasm)$/.test(name));
const size = files.reduce(
  (sum, name) => sum + gzipSync(readFileSync(new URL(name, dist))).length,
  0,
);
console.log(`${size} bytes gzipped, of at most ${LIMIT}`);
process.exitCode = size > LIMIT ? 1 : 0;
