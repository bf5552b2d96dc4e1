// A bad network between a browser and the server, on loopback.
const { once } = require("node:events");
const net = require("node:net");

async function proxy(t, server) {
  const pairs = new Set();
  const line = {
    // Milliseconds, each way.
    lag: 0,
    isDown: false,
    // Closes both ends of every connection.
    cut: () => pairs.forEach(({ ends }) => ends.forEach((end) => end.destroy())),
    // Drops whatever the open WebSockets carry, and tells neither end.
    silence: () => pairs.forEach((pair) => (pair.isSilent = pair.isWebSocket)),
  };
  const listener = net.createServer((near) => {
    if (line.isDown) return near.destroy();
    const pair = { ends: [near, net.connect(new URL(server.url).port, "127.0.0.1")], isSilent: false };
    pairs.add(pair);
    near.on("data", (data) => (pair.isWebSocket ||= data.includes("transport=websocket")));
    for (const [from, to] of [pair.ends, pair.ends.toReversed()]) {
      let sent = Promise.resolve();
      const later = (act) => {
        const due = new Promise((resolve) => setTimeout(resolve, line.lag));
        sent = Promise.all([sent, due]).then(() => pair.isSilent || act());
      };
      from.on("data", (data) => later(() => to.write(data)));
      from.on("close", () => later(() => to.end()));
      from.on("error", () => {});
    }
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  t.after(() => (line.cut(), listener.close()));
  return Object.assign(line, { url: `http://127.0.0.1:${listener.address().port}/` });
}

module.exports = { proxy };
