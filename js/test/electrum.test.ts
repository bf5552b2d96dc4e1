import { type ElectrumOptions, ElectrumProvider, type Instance, Key, Wallet } from "covenantry";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { serve } from "./served.js";
import { alice, balanceOf, bob, failure, newGame, play } from "./stage.js";

/** Gives the reply that the client gets. With none, the connection is cut. */
type Meddler = (method: string, reply: string) => string | null;

/** A served chain, through sockets that a test can see and spoil. */
async function connect(options: ElectrumOptions = {}, meddle: Meddler = (_, reply) => reply) {
  const line = { meddle, sent: [] as string[] };
  class Tapped extends WebSocket {
    methods = new Map<number, string>();

    send(text: string) {
      const { id, method } = JSON.parse(text);
      this.methods.set(id, method);
      line.sent.push(method);
      super.send(text);
    }

    emit(name: string, ...args: unknown[]) {
      if (name !== "message") return super.emit(name, ...args);
      const text = String(args[0]);
      const reply = line.meddle(this.methods.get(JSON.parse(text).id) ?? "", text);
      if (reply === null) this.terminate();
      return reply !== null && super.emit(name, Buffer.from(reply), false);
    }
  }
  const chain = await ElectrumProvider.connect(await serve("bch"), {
    WebSocket: Tapped,
    ...options,
  });
  onTestFinished(() => chain.close());
  return { chain, line, wallet: new Wallet(chain, alice) };
}

/** Cuts the connection at the next `times` replies to `method`. */
function cutting(method: string, times: number): Meddler {
  return (answered, reply) => (answered === method && times-- > 0 ? null : reply);
}

const onNetwork =
  (hash: string): Meddler =>
  (method, reply) =>
    method === "server.features" ? reply.replace("0".repeat(64), hash) : reply;

const BROADCAST = "blockchain.transaction.broadcast";

test("a game is played, with one broadcast a move, and read back", async () => {
  const { chain, line, wallet } = await connect();
  expect(chain).toMatchObject({ target: "bch", network: "simulated" });
  const game = await newGame(wallet);
  const { next } = await play(wallet, game, [0, 3, 1]);
  expect(await failure(play(wallet, next!, [0]))).toMatchObject({ check: "cell is empty" });
  expect(await failure(play(wallet, game, [5]))).toMatchObject({ reason: "coin-taken" });
  expect(line.sent.filter((method) => method === BROADCAST)).toHaveLength(4);

  const seen = await game.artifact.attach(chain, game.props, game.outpoint);
  const [followed, news, tip] = await Promise.all([
    seen.follow(chain),
    seen.subscribe(chain).poll(),
    chain.tip(),
  ]);
  expect(followed.calls.map((call) => call.args.n)).toEqual([0, 3, 1]);
  expect(news.current).toMatchObject([{ outpoint: next!.outpoint }]);
  expect(tip.height).toBe(1_004);
});

test("a broadcast waits until the server has indexed it", async () => {
  const { line, wallet } = await connect();
  const draft = await wallet.draftPayment(bob.publicKey, 1_000n);
  let lag = 2;
  line.meddle = (method, reply) =>
    method.endsWith("get_height") && lag-- > 0
      ? JSON.stringify({ ...JSON.parse(reply), result: null })
      : reply;
  await draft.send();
  const waited = line.sent.slice(line.sent.indexOf(BROADCAST) + 1);
  expect(waited).toEqual(Array(3).fill("blockchain.transaction.get_height"));
});

test("a broadcast whose answer is lost pays once", async () => {
  const { chain, line, wallet } = await connect();
  line.meddle = cutting(BROADCAST, 1);
  await wallet.pay(bob.publicKey, 1_000n);
  expect(await balanceOf(chain, bob)).toBe(1_000n);
  expect(line.sent.filter((method) => method === "server.version")).toHaveLength(2);
});

test("a draft whose every attempt was cut can be sent again", async () => {
  const { chain, line, wallet } = await connect({ retries: 0 });
  const draft = await wallet.draftCall(await newGame(wallet), "move", { player_sig: alice, n: 4 });
  line.meddle = cutting(BROADCAST, 1);
  expect(await failure(draft.send())).toMatchObject({ code: "connection" });
  const { next } = await draft.send();
  expect(await chain.coin(next!.outpoint)).toMatchObject({ value: 10_000n, token: { amount: 0n } });
});

test("a deployment that was cut off is finished from its error, and locks its money once", async () => {
  const { chain, line, wallet } = await connect({ retries: 0 });
  line.meddle = cutting(BROADCAST, 1);
  const game = (await (await failure(newGame(wallet))).draft!.send()) as Instance;
  expect(await chain.coins(game.artifact.locking(game.props))).toMatchObject([
    { outpoint: game.outpoint },
  ]);
});

test("two wallets of one key make two payments", async () => {
  const { chain, wallet } = await connect();
  await Promise.all([wallet, new Wallet(chain, alice)].map((it) => it.pay(bob.publicKey, 1_000n)));
  expect(await balanceOf(chain, bob)).toBe(2_000n);
});

test("a listener hears of an outage, and then of what it missed", async () => {
  const { chain, line, wallet } = await connect({ retries: 0 });
  const game = await newGame(wallet);
  await play(wallet, game, [4]);
  line.meddle = cutting("blockchain.transaction.get", 1);
  const [onNews, onError] = [vi.fn(), vi.fn()];
  const subscription = game.subscribe(chain, { onNews, onError, interval: 10 });
  await vi.waitFor(() => expect(onNews).toHaveBeenCalled(), 20_000);
  subscription.close();
  expect(onError.mock.calls).toMatchObject([[{ code: "connection" }]]);
  expect(onNews.mock.calls).toMatchObject([[{ current: [{ state: { is_alice_turn: false } }] }]]);
});

test("replies get the Rust provider's checks", async () => {
  const { chain, line, wallet } = await connect({ retries: 0 });
  const txid = await wallet.pay(bob.publicKey, 1_000n);
  line.meddle = (_, reply) => reply.replace("e803000000000000", "e903000000000000");
  expect((await failure(chain.transaction(txid))).message).toContain(
    "those of another transaction",
  );
  line.meddle = () => "<html>";
  expect(await failure(chain.tip())).toMatchObject({ code: "provider" });
});

test("a server that comes back on another network is not used", async () => {
  const { chain, line } = await connect({ retries: 1 });
  const [cut, move] = [cutting("blockchain.headers.get_tip", 1), onNetwork("1".repeat(64))];
  line.meddle = (method, reply) => cut(method, reply) && move(method, reply);
  expect((await failure(chain.tip())).message).toContain("moved to another network");
});

test("the main network takes no deployment unasked, and no test key", async () => {
  const { chain, wallet } = await connect({}, onNetwork("1".repeat(64)));
  expect(chain.network).toBe("main");
  expect((await failure(newGame(wallet))).message).toContain("has not been audited");
  expect((await failure(wallet.pay(Key.random().publicKey, 1_000n))).message).toContain(
    "test seed",
  );
});

test("silence, a closed provider and a wrong address each give a clear error", async () => {
  const { chain, line } = await connect({ retries: 0 });
  line.meddle = () => '{"method":"news"}';
  vi.useFakeTimers();
  const silence = failure(chain.tip());
  await vi.advanceTimersByTimeAsync(30_000);
  vi.useRealTimers();
  expect((await silence).message).toContain("no reply came in 30000 ms");
  chain.close();
  expect((await failure(chain.tip())).message).toContain("has been closed");
  expect(await failure(ElectrumProvider.connect("tcp://127.0.0.1:1"))).toMatchObject({
    path: "url",
  });
});
