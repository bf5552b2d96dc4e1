// The recommended rules, for the scripts that Node.js runs and for those of the browser.

const js = require("@eslint/js");
const globals = require("globals");
const typescript = require("typescript-eslint");

module.exports = [
  js.configs.recommended,
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ["**/*.ts"] })),
  { files: ["**/*.cjs"], languageOptions: { globals: globals.node } },
  // The web tests hand functions to the browser.
  { files: ["**/*.js", "**/*.ts", "tests/web/*.cjs"], languageOptions: { globals: globals.browser } },
];
