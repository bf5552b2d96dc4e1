// Signed TicTacToe moves a second of processor time, on the simulator. It needs `test/built`.

import { readFileSync } from "node:fs";
import { Artifact, Key, Simulator, Wallet } from "covenantry";

const DRAW = [0, 1, 2, 4, 3, 5, 7, 6, 8];
const GAMES = 60;
const ROUNDS = 5;

const [alice, bob, payer] = ["alice", "bob", "payer"].map(Key.fromSeed);
const deployment = {
  props: { alice: alice.publicKey, bob: bob.publicKey },
  state: { board: Array(9).fill(0), is_alice_turn: true },
  value: 10_001n,
};

/** Microseconds to build, sign, verify and apply one move, with its fee input. */
async function round(artifact) {
  const chain = new Simulator(artifact.target);
  chain.fund(payer.publicKey, 100_000_000n);
  const wallet = new Wallet(chain, payer);
  const games = await Promise.all(
    Array.from({ length: GAMES }, () => wallet.deploy(artifact, deployment)),
  );
  const start = process.cpuUsage();
  for (let game of games) {
    for (const n of DRAW) {
      const player_sig = game.state.is_alice_turn ? alice : bob;
      game = (await wallet.call(game, "move", { player_sig, n })).next;
    }
  }
  const { user, system } = process.cpuUsage(start);
  return (user + system) / (GAMES * DRAW.length);
}

for (const target of ["bch", "opcat", "tapscript"]) {
  const file = new URL(`../test/built/TicTacToe.${target}.json`, import.meta.url);
  const artifact = Artifact.load(readFileSync(file, "utf8"));
  // The first round warms the engine up.
  await round(artifact);
  const times = [];
  while (times.length < ROUNDS) times.push(await round(artifact));
  const median = times.sort((one, other) => one - other)[ROUNDS >> 1];
  console.log(`${target}: ${Math.round(1e6 / median)} signed moves a second`);
}
