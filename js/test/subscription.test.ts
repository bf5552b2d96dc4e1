import type { News } from "covenantry";
import { expect, onTestFinished, test, vi } from "vitest";
import { Stall } from "./built/Stall.js";
import type { TicTacToe } from "./built/TicTacToe.js";
import { load, newGame, play, simulated } from "./stage.js";

test("an event is raised, and undone when the chain loses it", async () => {
  const { chain, wallet } = simulated();
  const props = {
    code: "00000000",
    grid: [
      [true, true],
      [true, true],
    ],
  } as const;
  const stall = await wallet.deploy(load("Stall", Stall), {
    props,
    state: { left: 9, takings: 0n },
    value: 1_000n,
  });
  const [subscription, before] = [stall.subscribe(chain), chain.snapshot()];
  const { txid, events } = await wallet.call(stall, "buy", { size: "Small", price: 1n });
  expect(await subscription.poll()).toMatchObject({
    updates: [{ change: "raised", txid, event: events[0] }],
    current: [{ state: { left: 8 } }],
  });
  expect((await subscription.poll()).updates).toEqual([]);
  before.restore();
  expect(await subscription.poll()).toMatchObject({
    updates: [{ change: "undone", txid }],
    current: [{ outpoint: stall.outpoint }],
  });
});

test("a listener hears once of each change, and nothing after it is closed", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { chain, wallet } = simulated();
  const game = await newGame(wallet);
  const heard: (number | undefined)[] = [];
  const onNews = (news: News<TicTacToe>) => heard.push(news.current[0]?.state.board[4]);
  const subscription = game.subscribe(chain, { onNews, onError: () => heard.push(-1) });
  await vi.advanceTimersByTimeAsync(5_000);
  const { next } = await play(wallet, game, [4]);
  await vi.advanceTimersByTimeAsync(5_000);
  subscription.close();
  await play(wallet, next!, [0]);
  await vi.advanceTimersByTimeAsync(5_000);
  expect([heard, vi.getTimerCount()]).toEqual([[0, 1], 0]);
});
