// The plain values that the package takes and gives. What is absent is `null`.

import type { Signer } from "./signers/signer.js";

export type Target = "bch" | "opcat" | "tapscript";

export type Network = "simulated" | "regtest" | "test" | "main";

/** Bytes as hex digits. Where a contract takes a locking script, an address will do. */
export type Hex = string;

/** A compressed public key, as 66 hex digits. */
export type PubKey = string;

export type Txid = string;

/** Where a coin is, as `txid:index`. */
export type Outpoint = string;

/**
 * A signature argument: the signer who will make it, `{ by }` for a key that signs a proposal
 * elsewhere, or `null` for none. In a receipt it is `{ by }`, `null`, or bytes that nothing checked.
 */
export type Sig = Signer | { readonly by: PubKey } | { readonly unknown: Hex } | null;

/** An array of exactly `N` elements. */
export type FixedArray<T, N extends number> = readonly [T, ...T[]] & { readonly length: N };

/** A record with no fields. */
export type Empty = Readonly<Record<string, never>>;

/** A value of any contract's type. An enum's variant is its name. */
export type Value = boolean | number | bigint | string | Sig | readonly Value[] | Fields;

export interface Fields {
  readonly [name: string]: Value;
}

/** The shape of what `covenantry types` prints. */
export interface Abi {
  readonly props: object;
  readonly state: object;
  readonly methods: object;
  readonly events: object;
}

/** Any contract. Its values are checked only when they are used. */
export interface Untyped extends Abi {
  readonly props: Fields;
  readonly state: Fields;
  readonly methods: Readonly<Record<string, Fields>>;
  readonly events: Readonly<Record<string, Fields>>;
}

/** The constant that `covenantry types` prints, which ties `C` to an artifact. */
export interface Types<C extends Abi> {
  readonly digest: string;
  /** Never there: it only carries the type. */
  readonly contract?: C;
}

export type Method<C extends Abi> = keyof C["methods"] & string;

/** One of `C`'s events. Testing its `name` narrows its `fields`. */
export type Event<C extends Abi = Untyped> = {
  [Name in keyof C["events"]]: { readonly name: Name; readonly fields: C["events"][Name] };
}[keyof C["events"]];

/** CashTokens, on Bitcoin Cash. */
export interface Token {
  readonly category: Hex;
  readonly amount: bigint;
  readonly nft: {
    readonly capability: "immutable" | "mutable" | "minting";
    readonly commitment: Hex;
  } | null;
}

export interface Output {
  /** In satoshis, as every amount is. */
  readonly value: bigint;
  readonly script: Hex;
  /** There is none for data, or for a covenant on OP_CAT Layer. */
  readonly address: string | null;
  readonly token: Token | null;
}

export interface Coin extends Output {
  readonly outpoint: Outpoint;
}
