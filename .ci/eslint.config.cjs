// ESLint's recommended rules, for the scripts that Node.js runs and for those of the browser.

const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { files: ["**/*.cjs"], languageOptions: { globals: globals.node } },
  { files: ["examples/server/page/*.js"], languageOptions: { sourceType: "script" } },
  // The web tests hand functions to the browser.
  { files: ["**/*.js", "tests/web/*.cjs"], languageOptions: { globals: globals.browser } },
];
