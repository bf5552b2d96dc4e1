// Fails if the package is over the limit, once gzipped. A page downloads less: the types stay behind.

import { execFileSync } from "node:child_process";

const LIMIT = 700_000;

const packed = execFileSync("npm", ["pack", "--dry-run", "--json"], {
  cwd: `${import.meta.dirname}/..`,
});
const [{ size }] = Object.values(JSON.parse(packed));
console.log(`the tarball has ${size} bytes, of at most ${LIMIT}`);
process.exitCode = size <= LIMIT ? 0 : 1;
