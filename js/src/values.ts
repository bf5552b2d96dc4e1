import { ValueError } from "./errors.js";
import type { Signer } from "./signers/signer.js";

/** Deeper than any contract's type. It also stops at a value that holds itself. */
const MAX_DEPTH = 64;

/** A compressed key in wallet import format. No hex or address of a contract's looks like it. */
const SECRET = /^[KLc](?![0-9a-f]+$)[1-9A-HJ-NP-Za-km-z]{51}$/;

function isSigner(value: object): value is Signer {
  return "publicKey" in value && "sign" in value && typeof value.sign === "function";
}

/** A copy of props, a state or arguments for the runtime. Each signer in it is added to `signers`. */
export function encoded(whole: unknown, name: string, signers: Signer[] = []): unknown {
  const copy = (value: unknown, path: string, depth: number): unknown => {
    if (typeof value === "number" && !Number.isSafeInteger(value)) {
      throw new ValueError(`\`${path}\` is ${value}, which is no exact integer`, path);
    }
    // The runtime's own error would quote it.
    if (typeof value === "string" && SECRET.test(value.trim())) {
      throw new ValueError(`\`${path}\` is a secret key, where only public values belong`, path);
    }
    if (typeof value !== "object" || value === null) return value;
    if (isSigner(value)) {
      signers.push(value);
      return { by: value.publicKey };
    }
    if (depth > MAX_DEPTH) throw new ValueError(`\`${name}\` is nested too deeply`, name);
    if (ArrayBuffer.isView(value)) throw new ValueError(`\`${path}\` must be written in hex`, path);
    if (Array.isArray(value)) {
      return value.map((part, index) => copy(part, `${path}[${index}]`, depth + 1));
    }
    const fields = Object.entries(value);
    return Object.fromEntries(
      fields.map(([key, part]) => [key, copy(part, `${path}.${key}`, depth + 1)]),
    );
  };
  return copy(whole, name, 0);
}
