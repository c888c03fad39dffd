import { query } from "assent-sdk";
import { startMockModel } from "assent-sdk/testing";
import { expect, onTestFinished, test } from "vitest";
import { folder } from "../support/folder.ts";

test("the nine tools cost a request under 6 KB, and take no unknown argument", async () => {
  const mock = await startMockModel(["Done."]);
  onTestFinished(() => mock.close());
  const tools = ["Read", "Write", "Edit", "Glob", "Grep", "Bash", "BashOutput", "KillShell", "WebFetch"];
  for await (const _event of query({ prompt: "Go.", options: { cwd: folder(), env: mock.env, tools } }));
  const sent = mock.requests[0].body.tools;
  expect(sent.map(({ name, input_schema }) => [name, input_schema.additionalProperties])).toEqual(
    tools.map((name) => [name, false]),
  );
  expect(JSON.stringify(sent).length).toBeLessThan(6000);
});
