import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { HttpProvider, Wallet } from "covenantry";
import { expect, onTestFinished, test } from "vitest";
import { serve } from "./served.js";
import { alice, balanceOf, bob, failure, newGame, play } from "./stage.js";

/** Says whether it has dealt with a response, whose request the chain has already seen. */
type Meddler = (route: string, response: ServerResponse) => unknown;

/** A served chain, behind a proxy that a test can spoil. */
async function proxied() {
  const origin = await serve("opcat");
  const line = { meddle: (() => false) as Meddler };
  const proxy = createServer(async (request, response) => {
    const { method, url = "" } = request;
    const reply = await fetch(origin + url, { method, body: (await text(request)) || undefined });
    const body = await reply.text();
    if (!line.meddle(`${method} ${url}`, response)) response.writeHead(reply.status).end(body);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  return { line, url: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/` };
}

test.each(["opcat", "tapscript"] as const)(
  "a game on %s is played, and read back",
  async (target) => {
    const chain = await HttpProvider.connect(await serve(target));
    expect(chain).toMatchObject({ target, network: "simulated" });
    const wallet = new Wallet(chain, alice);
    const game = await newGame(wallet);
    await play(wallet, game, [0, 3, 1, 4, 8, 5]);
    expect(await balanceOf(chain, bob)).toBe(10_000n);
    const { calls, current } = await (
      await game.artifact.attach(chain, game.props, game.outpoint)
    ).follow(chain);
    expect([calls.length, current]).toEqual([6, null]);
  },
);

test("a broadcast whose answer is lost pays once", async () => {
  const { line, url } = await proxied();
  const chain = await HttpProvider.connect(url);
  let posts = 0;
  line.meddle = (route, response) =>
    route.startsWith("POST") && posts++ === 0 && response.destroy();
  await new Wallet(chain, alice).pay(bob.publicKey, 1_000n);
  expect([posts, await balanceOf(chain, bob)]).toEqual([2, 1_000n]);
});

test("a busy service is asked again, unless it wants too long a wait", async () => {
  const { line, url } = await proxied();
  const chain = await HttpProvider.connect(url);
  let busy = 2;
  line.meddle = (_, response) => busy-- > 0 && response.writeHead(503).end();
  expect((await chain.tip()).height).toBe(1_000);
  line.meddle = (_, response) => response.writeHead(429, { "Retry-After": "600" }).end();
  expect((await failure(chain.tip())).message).toContain("try again in 600 seconds");
  line.meddle = (_, response) => response.end("0".repeat(33 << 20));
  expect((await failure(chain.tip())).message).toContain("longer than the limit");
});

test("a real network takes no deployment until it has been probed", async () => {
  const [url, network] = [await serve("opcat"), "regtest" as const];
  const wallet = new Wallet(await HttpProvider.connect(url, { network }), alice);
  expect(await failure(newGame(wallet))).toMatchObject({ code: "unsafe" });
  const probe = await wallet.pay(bob.publicKey, 1_000n);
  expect((await failure(HttpProvider.connect(url, { network, probe }))).message).toContain(
    "spends no probe",
  );
});
