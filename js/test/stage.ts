// What the tests share. `examples/artifacts` writes the contracts into ./built.

import { readFileSync } from "node:fs";
import { Artifact, type Instance, Key, Simulator, Wallet } from "covenantry";
import type { Abi, CovenantryError, Provider, Receipt, Target, Types } from "covenantry";
import { TicTacToe } from "./built/TicTacToe.js";

export const TARGETS = ["bch", "opcat", "tapscript"] as const;
export const [alice, bob] = [Key.fromSeed("alice"), Key.fromSeed("bob")];
export const players = { alice: alice.publicKey, bob: bob.publicKey };
export const START = { board: [0, 0, 0, 0, 0, 0, 0, 0, 0], is_alice_turn: true } as const;

export function artifactText(name: string, target: Target = "bch"): string {
  return readFileSync(new URL(`built/${name}.${target}.json`, import.meta.url), "utf8");
}

export function load<C extends Abi>(name: string, types: Types<C>, target?: Target): Artifact<C> {
  return Artifact.load(artifactText(name, target), types);
}

/** A chain on which Alice and Bob each have a million satoshis. */
export function simulated(target: Target = "bch") {
  const chain = new Simulator(target);
  for (const key of [alice, bob]) chain.fund(key.publicKey, 1_000_000n);
  return { chain, wallet: new Wallet(chain, alice) };
}

export function newGame(wallet: Wallet): Promise<Instance<TicTacToe>> {
  const artifact = load("TicTacToe", TicTacToe, wallet.provider.target);
  return wallet.deploy(artifact, { props: players, state: START, value: 10_000n });
}

/** Marks each cell for the player whose turn it is, and gives the last receipt. */
export async function play(
  wallet: Wallet,
  game: Instance<TicTacToe>,
  [n, ...rest]: number[],
): Promise<Receipt<TicTacToe>> {
  const player_sig = game.state.is_alice_turn ? alice : bob;
  const receipt = await wallet.call(game, "move", { player_sig, n: n! });
  return rest.length > 0 ? play(wallet, receipt.next!, rest) : receipt;
}

export function failure<E = CovenantryError>(outcome: Promise<unknown>): Promise<E> {
  return outcome.then(
    () => Promise.reject(new Error("it succeeded")),
    (error: E) => error,
  );
}

export function balanceOf(provider: Provider, key: Key): Promise<bigint> {
  return new Wallet(provider, key).balance();
}
