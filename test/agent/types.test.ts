import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { projectRoot } from "../support/built.ts";

test("a user's program compiles under strict, with no casts", () => {
  const { status, stdout } = spawnSync("npx", ["tsc", "-p", join(projectRoot, "test/agent/program")], {
    cwd: projectRoot,
    encoding: "utf8",
  });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});
