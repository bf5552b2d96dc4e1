// Runs the example server, which `.ci/web` has built and named in $SERVER.
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { createInterface } = require("node:readline");

const WIN = [0, 3, 1, 4, 2];
const DRAW = [0, 1, 2, 4, 3, 5, 7, 6, 8];

// The server is killed when the test `t` ends.
async function serve(t, ...options) {
  const port = options.includes("--port") ? [] : ["--port", "0"];
  const child = spawn(process.env.SERVER, [...port, ...options], { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const kill = () => (child.kill("SIGKILL"), exited);
  t.after(kill);
  for await (const line of createInterface(child.stdout)) {
    return { url: line.match(/http:\S+/)[0], pid: child.pid, kill };
  }
  throw new Error("the server did not start");
}

module.exports = { WIN, DRAW, serve };
