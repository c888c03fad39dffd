import { createSdkMcpServer, query, tool } from "assent-sdk";
import { call } from "assent-sdk/testing";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import * as mini from "zod/mini";
import * as z3 from "zod/v3";
import { drivenSession } from "../support/driven-session.ts";
import { folder } from "../support/folder.ts";
import { say } from "./support.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const echo = (input) => say(JSON.stringify(input));
const serving = (...tools) => ({ app: createSdkMcpServer({ name: "my-app", tools }) });
const withTools = (...tools) => drivenSession({ mcpServers: serving(...tools), allowedTools: ["mcp__app"] });

/** The schema as it goes over the wire. */
async function offeredSchema(shape) {
  let body = { tools: [] };
  const model = {
    specificationVersion: "v3",
    provider: "test",
    modelId: "test",
    async doStream(options) {
      body = options;
      throw new Error("Seen enough.");
    },
  };
  const options = { model, cwd: folder(), mcpServers: serving(tool("t", "", shape, echo)) };
  for await (const _ of query({ prompt: "Go.", options }));
  return body.tools.find(({ name }) => name === "mcp__app__t").inputSchema;
}

describe("shapes", () => {
  const fields = (zod) => ({ city: zod.string().describe("Where"), days: zod.number().default(3) });
  const jsonSchema = {
    type: "object",
    properties: { city: { type: "string", description: "Where" }, days: { type: "number" } },
    required: ["city"],
  };
  const standard = {
    "~standard": {
      version: 1,
      vendor: "other",
      validate: async (value) => ({ value: { ...value, days: 3 } }),
      jsonSchema: { input: () => jsonSchema },
    },
  };
  const miniFields = { city: mini.string().check(mini.describe("Where")), days: mini._default(mini.number(), 3) };

  test.each([
    ["Zod 4 fields", fields(z), { city: "Oslo", days: 3 }],
    ["zod/mini fields", miniFields, { city: "Oslo", days: 3 }],
    ["Zod 3 fields", fields(z3), { city: "Oslo", days: 3 }],
    ["a Zod 4 object", z.object(fields(z)), { city: "Oslo", days: 3 }],
    ["a Zod 3 object", z3.object(fields(z3)), { city: "Oslo", days: 3 }],
    ["another Standard Schema", standard, { city: "Oslo", days: 3 }],
    ["JSON Schema", jsonSchema, { city: "Oslo" }],
  ])("%s", async (_, shape, received) => {
    const { use } = await withTools(tool("weather", "Forecasts", shape, echo));
    expect(JSON.parse((await use("mcp__app__weather", { city: "Oslo" })).content)).toEqual(received);
    expect(await use("mcp__app__weather", { city: 7 })).toMatchObject({
      is_error: true,
      content: expect.stringContaining("city"),
    });
    expect(await offeredSchema(shape)).toMatchObject(jsonSchema);
  });

  test("{} takes no input, and a Zod field may be called type", async () => {
    const { use } = await withTools(tool("none", "", {}, echo), tool("typed", "", { type: z.string() }, echo));
    expect((await use("mcp__app__none")).content).toBe("{}");
    expect((await use("mcp__app__typed", { type: "object" })).content).toBe('{"type":"object"}');
  });

  test("a recursive schema validates at depth", async () => {
    const tree = z.object({
      name: z.string(),
      get children() {
        return z.array(tree).optional();
      },
    });
    const { use } = await withTools(tool("t", "", { tree }, echo));
    expect((await use("mcp__app__t", { tree: { name: "a", children: [{ name: "b" }] } })).is_error).toBeFalsy();
    expect((await use("mcp__app__t", { tree: { name: "a", children: [{ name: 1 }] } })).is_error).toBe(true);
  });

  test("a refinement keeps the handler from running", async () => {
    const even = z.number().refine((n) => n % 2 === 0, "must be even");
    const { use } = await withTools(tool("t", "", { n: even }, echo));
    expect(await use("mcp__app__t", { n: 3 })).toMatchObject({
      is_error: true,
      content: "Invalid input. n: must be even",
    });
  });

  test("a union is offered as a plain object, which providers require", async () => {
    const shape = z.union([z.object({ kind: z.literal("a"), a: z.string() }), z.object({ kind: z.literal("b") })]);
    const schema = await offeredSchema(shape);
    expect([schema.type, schema.anyOf, Object.keys(schema.properties)]).toEqual(["object", undefined, ["kind", "a"]]);
    const { use } = await withTools(tool("t", "", shape, echo));
    expect((await use("mcp__app__t", { kind: "b" })).content).toBe('{"kind":"b"}');
    expect((await use("mcp__app__t", { kind: "a" })).is_error).toBe(true);
  });

  test.each([
    [{ a: "string" }, 'JSON Schema with "type": "object"'],
    [undefined, "must be {}"],
    [{ a: z.string(), b: z3.string() }, "mix Zod 3 and Zod 4"],
    [z.string(), "must describe an object"],
    [{ "~standard": { vendor: "valibot", validate() {} } }, "this valibot schema gives no JSON Schema"],
  ])("an unusable shape names its cure: %#", async (shape, cure) => {
    const { status, warnings } = await withTools(tool("odd", "", shape, echo));
    expect(await status("app")).toMatchObject({ status: "failed", error: expect.stringContaining(cure) });
    expect(warnings.join()).toContain('"odd"');
  });

  test("tool() refuses a call that leaves out the shape", () => {
    expect(() => tool("t", "d", echo)).toThrow("the shape is {}");
  });
});

describe("results", () => {
  const image = { type: "image", mimeType: "image/png", data: PNG };
  const imageBlock = { type: "image", source: { type: "base64", media_type: "image/png", data: PNG } };
  const has = (text) => expect.stringContaining(text);

  test.each([
    ["two texts", { content: [...say("a").content, ...say("b").content] }, "a\nb", false],
    ["nothing", { content: [] }, "(no output)", false],
    ["isError", { ...say("no"), isError: true }, "no", true],
    ["is_error", { ...say("no"), is_error: true }, "no", true],
    ["an image, with no empty text", { content: [...say("").content, image] }, [imageBlock], false],
    [
      "an image in wrapped base64",
      { content: [{ ...image, data: PNG.replace(/.{20}/g, "$&\n") }] },
      [imageBlock],
      false,
    ],
    [
      "an image that providers refuse",
      { content: [{ ...image, mimeType: "image/svg+xml" }] },
      has("cannot be shown"),
      false,
    ],
    ["a huge image", { content: [{ ...image, data: "A".repeat(6e6) }] }, has("larger than 5 MB"), false],
    ["audio", { content: [{ type: "audio", mimeType: "audio/wav", data: "AAAA" }] }, has("audio/wav"), false],
    [
      "a resource",
      { content: [{ type: "resource", resource: { uri: "a://b", text: "hi" } }] },
      "Resource a://b:\nhi",
      false,
    ],
    ["a link", { content: [{ type: "resource_link", uri: "a://b", name: "B" }] }, "Resource a://b: B", false],
    ["structured content alone", { content: [], structuredContent: { a: 1 } }, '{"a":1}', false],
    ["structured content repeated", { ...say('{ "a": 1 }'), structuredContent: { a: 1 } }, '{ "a": 1 }', false],
    ["structured content beside a summary", { ...say("One"), structuredContent: { a: 1 } }, 'One\n{"a":1}', false],
    ["a bare string", "text", has("is not of the form"), true],
    ["undefined", undefined, has("is not of the form"), true],
  ])("%s", async (_, returned, content, isError) => {
    const { use } = await withTools(tool("t", "", {}, () => returned));
    const result = await use("mcp__app__t");
    expect([result.content, Boolean(result.is_error)]).toEqual([content, isError]);
  });

  test("long text is cut between characters, and images are counted", async () => {
    const { use } = await withTools(
      tool("text", "", {}, () => say(`x${"😀".repeat(1e6)}`)),
      tool("images", "", {}, () => ({ content: Array(50).fill(image) })),
    );
    const { content } = await use("mcp__app__text");
    expect([content.length < 101_000, content.isWellFormed()]).toEqual([true, true]);
    expect(content).toContain("more characters are left out");
    expect((await use("mcp__app__images")).content.filter(({ type }) => type === "image")).toHaveLength(20);
  });

  test("a handler that throws gives an error result", async () => {
    const { use } = await withTools(tool("t", "", {}, () => Promise.reject(new Error("No database."))));
    expect(await use("mcp__app__t")).toMatchObject({ is_error: true, content: "No database." });
  });

  test("an interrupt does not wait for a handler", async () => {
    const signals = [];
    const stuck = tool("t", "", {}, (_, { signal }) => new Promise(() => signals.push(signal)));
    const { session, turn } = await withTools(stuck);
    const events = turn([call("mcp__app__t", {})]);
    await expect.poll(() => signals.length).toBe(1);
    await session.interrupt();
    expect([(await events).at(-1).subtype, signals[0].aborted]).toEqual(["error_during_execution", true]);
  });
});

describe("the gate", () => {
  test("the callback sees the call, and may replace its arguments", async () => {
    const asked = [];
    const { use } = await drivenSession({
      mcpServers: serving(tool("send", "", { to: z.string() }, echo)),
      canUseTool: (name, input) => {
        asked.push([name, input]);
        return { behavior: "allow", updatedInput: { arguments: { to: "me" } } };
      },
    });
    expect((await use("mcp__app__send", { to: "all" })).content).toContain('{"to":"me"}');
    const resource = 'mcp__app__send\nInput: {\n  "to": "all"\n}';
    expect(asked).toEqual([["mcp__app__send", { action: "execute_command", resource, arguments: { to: "all" } }]]);
  });

  test("with no rule and nobody to ask, even a read-only tool does not run", async () => {
    const calls = [];
    const { use } = await drivenSession({
      mcpServers: serving(tool("t", "", {}, (input) => calls.push(input), { readOnlyHint: true })),
    });
    expect((await use("mcp__app__t")).content).toContain("Permission denied");
    expect(calls).toEqual([]);
  });

  test("plan mode admits only tools marked read-only", async () => {
    const { use } = await drivenSession({
      mcpServers: serving(tool("look", "", {}, echo, { readOnlyHint: true }), tool("change", "", {}, echo)),
      allowedTools: ["mcp__app__*"],
      permissionMode: "plan",
    });
    expect((await use("mcp__app__look")).is_error).toBeFalsy();
    expect((await use("mcp__app__change")).is_error).toBe(true);
  });

  test("permissionPromptToolName answers requests and is hidden from the model", async () => {
    const asked = [];
    const approve = tool("approve", "", {}, (request) => {
      asked.push(request);
      const verdicts = { "echo yes": '{"behavior":"allow"}', "echo no": '{"behavior":"deny","message":"Not today."}' };
      return say(verdicts[request.input.command] ?? "sure");
    });
    const { use, offered } = await drivenSession({
      mcpServers: serving(approve),
      permissionPromptToolName: "mcp__app__approve",
    });
    expect((await use("Bash", { command: "echo yes" })).content).toMatch(/^yes/);
    expect((await use("Bash", { command: "echo no" })).content).toContain("Not today.");
    expect((await use("Bash", { command: "echo nonsense" })).content).toContain("Permission denied");
    expect(asked[0]).toMatchObject({ tool_name: "Bash", tool_use_id: expect.any(String) });
    expect(await offered()).not.toContain("mcp__app__approve");
    expect((await use("mcp__app__approve")).is_error).toBe(true);
    expect(asked).toHaveLength(3);
  });
});

describe("names", () => {
  const named = (name) => tool(name, "", {}, () => say(name));
  const long = "a-very-long-name-".repeat(5);

  test("every tool gets a name of its own that providers take", async () => {
    const names = ["files.read", "files/read", "files_read", "get-sum", "größe", `${long}1`, `${long}2`];
    const { offered, use } = await withTools(...names.map(named));
    const tools = (await offered()).filter((name) => name.startsWith("mcp__"));
    for (const name of tools) expect(name).toMatch(/^mcp__app__[\w-]{1,54}$/);
    const reached = [];
    for (const name of tools) reached.push((await use(name)).content);
    expect(reached).toEqual(names);
    expect(tools).toEqual(expect.arrayContaining(["mcp__app__files_read", "mcp__app__get-sum"]));
  });

  test.each(["mcp__my.app", "mcp__my.app__*", "mcp__my.app__files.delete", "mcp__my_app__files_delete"])(
    "the deny %s holds, whichever spelling it uses",
    async (rule) => {
      const { use } = await drivenSession({
        mcpServers: { "my.app": serving(named("files.delete")).app },
        disallowedTools: [rule],
        canUseTool: () => ({ behavior: "allow" }),
      });
      expect((await use("mcp__my_app__files_delete")).is_error).toBe(true);
    },
  );

  test("a deny may give a name that was shortened in full", async () => {
    const { offered } = await drivenSession({
      mcpServers: serving(named(long)),
      disallowedTools: [`mcp__app__${long}`],
    });
    expect((await offered()).filter((name) => name.startsWith("mcp__"))).toEqual([]);
  });

  test.each(["app__admin", "APP", "app_", "x".repeat(49)])("a server called %s must be renamed", async (name) => {
    const { app } = serving(named("t"));
    const { status } = await drivenSession({ mcpServers: { app, [name]: app } });
    expect(await status(name)).toMatchObject({ status: "failed", error: expect.stringContaining("Rename it") });
    expect((await status("app")).status).toBe("connected");
  });
});

test("status is known before the first turn, and the server cannot be toggled", async () => {
  const { session } = await withTools(tool("t", "Does it", {}, echo));
  expect(await session.mcpServerStatus()).toEqual([
    {
      name: "app",
      status: "connected",
      scope: "session",
      config: { type: "sdk", name: "my-app" },
      tools: [{ name: "t", description: "Does it" }],
      serverInfo: { name: "my-app", version: "1.0.0" },
    },
  ]);
  await expect(session.toggleMcpServer("app", false)).rejects.toThrow("cannot be toggled");
  await expect(session.toggleMcpServer("apq", false)).rejects.toThrow('Did you mean "app"?');
});
