import { fileURLToPath } from "node:url";
import { createLogger, defineConfig, loadEnv, type Logger } from "vite";
import { simulator } from "./simulator.ts";

const near = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** Vite reports each closed tab as an error of its proxy. */
function calmLogger(): Logger {
  const logger = createLogger();
  const report = logger.error.bind(logger);
  logger.error = (message, options) => {
    if (!/ECONNRESET|EPIPE|ended by the other party/.test(message)) report(message, options);
  };
  return logger;
}

export default defineConfig(({ mode }) => ({
  base: "./",
  clearScreen: false,
  customLogger: calmLogger(),
  // An application of your own installs the package, and needs no alias.
  resolve: { alias: { covenantry: near("../dist/index.js") } },
  server: { host: "127.0.0.1", fs: { allow: [near("."), near("../dist")] } },
  plugins: loadEnv(mode, near(".")).VITE_WAGER_SERVER
    ? []
    : [simulator(process.env.WAGER_LEDGER ?? near("chain.json"))],
}));
