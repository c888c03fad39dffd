import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { call } from "assent-sdk/testing";
import { expect, test } from "vitest";
import { runTurn } from "../support/agent.ts";
import { folder } from "../support/folder.ts";

test("in a workspace that is reached by a link, cd .. is judged where bash really goes", async () => {
  const root = folder({ "real/project/a.txt": "inside", "links/project/a.txt": "outside" });
  const cwd = join(root, "links/workspace");
  symlinkSync(join(root, "real/project"), cwd);
  const steps = ["cat a.txt", "cd ../project && cat a.txt"].map((command) => call("Bash", { command }));
  const { toolResults } = await runTurn([...steps, "Done."], { cwd, allowedTools: ["Bash(@read-only)"] });
  expect(toolResults.map(({ text }) => text.slice(0, 17))).toEqual(["inside", "Permission denied"]);
});
