import { Artifact, Wallet } from "covenantry";
import { expect, test } from "vitest";
import { alice, artifactText, failure, newGame, players, simulated, START } from "./stage.js";

test("a secret key in the place of a public one is not repeated", async () => {
  const { wallet } = simulated();
  const { artifact } = await newGame(wallet);
  const props = { ...players, alice: alice.toWif() };
  const error = await failure(wallet.deploy(artifact, { props, state: START, value: 10_000n }));
  expect(error).toMatchObject({ code: "value", path: "props.alice" });
  expect(error.message).not.toContain(props.alice);
});

test("each slip names itself", async () => {
  const { chain, wallet } = simulated();
  const game = await newGame(wallet);
  const args = { player_sig: alice, n: 4 };
  const ended = null as unknown as typeof game;
  expect(await failure(wallet.call(ended, "move", args))).toMatchObject({ path: "instance" });
  const twice = wallet.callTogether(game.prepare("move", args), game.prepare("move", args));
  expect(await failure(twice)).toMatchObject({ path: "calls" });
  for (const feeRate of [NaN, -1, 1e30]) {
    expect(() => new Wallet(chain, alice, { feeRate })).toThrow("feeRate");
  }
});

test("an artifact loads from a file's bytes", () => {
  expect(Artifact.load(Buffer.from(artifactText("TicTacToe"))).name).toBe("TicTacToe");
});
