import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

test("the printed types compile, and a wrong argument does not", () => {
  const { status, stdout } = spawnSync("npx", ["tsc", "--project", import.meta.dirname], {
    encoding: "utf8",
  });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});
