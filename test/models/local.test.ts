import { execFile } from "node:child_process";
import fs, { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";
import { diagnose } from "assent-sdk";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { nextTurn } from "../support/agent.ts";
import { builtPackage, projectRoot } from "../support/built.ts";
import { folder } from "../support/folder.ts";
import { image, listen, open, run } from "./support.ts";

const { cli } = builtPackage();

const INSTALL = `mkdir -p node_modules/node-llama-cpp
cp "${projectRoot}/test/models/fixtures/llama.cjs" node_modules/node-llama-cpp/index.js
echo "$@" > arguments`;

/** A machine whose `npm` is this script, and whose hub is a loopback server. */
async function machine({ npm = INSTALL, hub = (_, response) => response.writeHead(404).end() } = {}) {
  const root = folder({ "bin/npm": `#!/bin/sh\n${npm}\n`, "own.gguf": "" });
  chmodSync(join(root, "bin/npm"), 0o755);
  const env = {
    ASSENT_HOME: join(root, "state"),
    HF_ENDPOINT: `http://${await listen(createServer(hub))}`,
    PATH: `${join(root, "bin")}:${process.env.PATH}`,
  };
  const local = join(root, "state/local");
  const kept = () => (existsSync(local) ? readdirSync(local) : []);
  return { root, local, kept, options: { model: join(root, "own.gguf"), env } };
}

const RUNTIME = `node-llama-cpp-3.22.3-${process.platform}-${process.arch}`;

function isRunning(pid) {
  try {
    // A process that nobody has reaped has no command line.
    return process.kill(pid, 0) && (process.platform !== "linux" || readFileSync(`/proc/${pid}/cmdline`).length > 0);
  } catch {
    return false;
  }
}

describe("choosing it", () => {
  test("fetches nothing until the model is asked", async () => {
    const { options, kept } = await machine();
    expect((await diagnose({ ...options, model: "local" })).model).toEqual({ ok: true, detail: "local" });
    const { session } = await open({ ...options, model: "local" });
    expect((await session.initializationResult()).models.map(({ value }) => value)).toContain("local");
    expect(kept()).toEqual([]);
  });

  test.each([
    ["~/own.gguf", {}, "ROOT/own.gguf"],
    ["ROOT/bin/../own.gguf", { OPENAI_BASE_URL: "http://127.0.0.1:1/v1" }, "ROOT/own.gguf"],
    ["auto", { ASSENT_MODEL: "local" }, "local"],
    ["openai/own.gguf", { OPENAI_BASE_URL: "http://127.0.0.1:1/v1" }, "openai/own.gguf"],
    ["own.gguf", { OPENAI_BASE_URL: "http://127.0.0.1:1/v1" }, "openai/own.gguf"],
    ["models/lost.GGUF", {}, `There is no model file at ${process.cwd()}/models/lost.GGUF.`],
    ["lost.gguf", {}, "There is no model file"],
  ])("%s with %j", async (model, env, expected) => {
    const root = folder({ "own.gguf": "" });
    const found = await diagnose({ model: model.replace("ROOT", root), env: { ...env, HOME: root } });
    expect(found.model.detail).toContain(expected.replace("ROOT", root));
  });
});

describe("first use", () => {
  test("installs the pinned runtime once, with no scripts, after saying its size", async () => {
    const { options, local, kept } = await machine();
    const first = await run(options, "pid");
    expect(first.warnings).toEqual([expect.stringMatching(/node-llama-cpp 3\.22\.3 \(up to \d+ MB, from npm\) into/)]);
    expect(kept()).toEqual([RUNTIME]);
    expect(readFileSync(join(local, RUNTIME, "arguments"), "utf8")).toContain("--ignore-scripts --omit=optional");
    const { dependencies } = JSON.parse(readFileSync(join(local, RUNTIME, "package.json"), "utf8"));
    expect(new Set(Object.values(dependencies))).toEqual(new Set(["3.22.3"]));
    expect((await run(options, "pid")).warnings).toEqual([]);
  });

  test("says the size of the weights before it asks for them, and keeps none of a refusal", async () => {
    const asked = [];
    const { options, kept } = await machine({
      hub(request, response) {
        asked.push({ path: request.url, told: opened.warnings.join() });
        response.writeHead(403).end("No");
      },
    });
    const opened = await open({ ...options, model: "local" });
    expect((await opened.turn()).result.errors.join()).toMatch(/HTTP 403\. Set HF_ENDPOINT/);
    expect(asked).toEqual([
      {
        path: expect.stringMatching(/^\/unsloth\/[\w-]+\/resolve\/[0-9a-f]{40}\/[\w-]+\.gguf$/),
        told: expect.stringContaining(".gguf (2.5 GB, from 127.0.0.1"),
      },
    ]);
    expect(kept().filter((name) => name.endsWith(".gguf"))).toEqual([]);
  });

  test("installs again after a cleaner has removed node_modules", async () => {
    const { options, local, kept } = await machine();
    mkdirSync(join(local, RUNTIME), { recursive: true });
    writeFileSync(join(local, RUNTIME, "package.json"), "{}");
    expect((await run(options, "pid")).result.result).toMatch(/^\d+$/);
    expect(kept()).toEqual([RUNTIME]);
  });

  test("a failed install gives npm's words, and leaves nothing", async () => {
    const { options, kept } = await machine({ npm: `${INSTALL}; echo "npm error ETARGET" >&2; exit 1` });
    expect((await run(options)).result.errors.join()).toContain("could not be installed: npm error ETARGET");
    expect(kept()).toEqual([]);
  });

  test("with no npm, says so", async () => {
    const { options } = await machine();
    const { result } = await run({ ...options, env: { ...options.env, PATH: folder() } });
    expect(result.errors.join()).toContain("npm is not on PATH");
  });

  test("an interrupt ends an install, and leaves nothing", async () => {
    const { options, kept } = await machine({ npm: "exec sleep 60" });
    const { session } = await open(options);
    await session.send("pid");
    await expect.poll(kept).toHaveLength(1);
    await session.interrupt();
    expect((await nextTurn(session)).result.is_error).toBe(true);
    await expect.poll(kept).toEqual([]);
  });

  test("two commands at once clear a dead install, print only their answers, and leave no process", async () => {
    const { options, local, kept } = await machine({ npm: `sleep 0.5; ${INSTALL}` });
    mkdirSync(join(local, `${RUNTIME}.0-dead.part`), { recursive: true });
    writeFileSync(join(local, `${RUNTIME}.0-dead.part/half`), "");
    const command = () => {
      const settings = { cwd: folder(), env: { ...process.env, ...options.env } };
      const running = promisify(execFile)(process.execPath, [cli, "-p", "pid", "--model", options.model], settings);
      running.child.stdin.end();
      return running;
    };
    for (const { stdout } of await Promise.all([command(), command()])) {
      expect(stdout).toMatch(/^\d+\n$/);
      await expect.poll(() => isRunning(Number(stdout))).toBe(false);
    }
    expect(kept()).toEqual([RUNTIME]);
  });
});

describe("the download of the weights", () => {
  const WEIGHTS = "Qwen3-4B-Instruct-2507-Q4_K_M.gguf";

  /** Runs a turn, with `had` left by an earlier download. Gives the error, and what is left now. */
  async function fetchFrom(hub, { had = "GGUF", free = 1e10, env = {} } = {}) {
    vi.spyOn(fs, "statfsSync").mockReturnValue({ bsize: 1, blocks: 1e11, bavail: free } as never);
    syncBuiltinESMExports();
    onTestFinished(() => {
      vi.restoreAllMocks();
      syncBuiltinESMExports();
    });
    const { options, local, kept } = await machine({ hub });
    mkdirSync(local, { recursive: true });
    writeFileSync(join(local, `${WEIGHTS}.0-left.part`), had);
    const { result } = await run({ model: "local", env: { ...options.env, ASSENT_MAX_RETRIES: "0", ...env } });
    const part = kept().find((name) => name.startsWith(WEIGHTS));
    return { error: result.errors.join(), left: readFileSync(join(local, part), "utf8"), local };
  }

  test.each([
    ["a sign-in page", (_, response) => response.writeHead(200, { "content-type": "text/html" }).end("<html>")],
    ["a file of another size", (_, response) => response.end("version https://git-lfs")],
  ])("%s does not spoil what has arrived", async (_, hub) => {
    const { error, left } = await fetchFrom(hub);
    expect(left).toBe("GGUF");
    expect(error).toContain("something other than the file");
  });

  test("goes on through any number of drops, while it gains ground", async () => {
    let drops = 0;
    const { error, left } = await fetchFrom((_, response) => {
      if (++drops > 9) response.writeHead(403).end();
      else response.writeHead(206).write(Buffer.alloc(2e6), () => response.socket.end());
    });
    expect(error).toContain("HTTP 403");
    expect(left.length).toBeGreaterThan(9e6);
  });

  test("does not fill a disk that is too small", async () => {
    const { error, left, local } = await fetchFrom((_, response) => response.writeHead(206).end("more"), { free: 1e9 });
    expect(left).toBe("GGUF");
    expect(error).toContain(`needs 2.5 GB more in ${local}, where 1.0 GB is free. Make room, or set ASSENT_HOME`);
  });

  test("with no network, says what to do", async () => {
    const server = createServer();
    const HF_ENDPOINT = `http://${await listen(server)}`;
    server.close();
    const { error } = await fetchFrom(undefined, { env: { HF_ENDPOINT } });
    expect(error).toMatch(/ECONNREFUSED.*or set HF_ENDPOINT to a mirror\.$/);
  });
});

describe("the loaded model", () => {
  const pidOf = async (options) => Number((await run(options, "pid")).result.result);

  test("serves every session in turn, from one process that has no keys", async () => {
    const { options } = await machine();
    options.env.OPENAI_API_KEY = "dummy-key-for-tests";
    const [first, ...others] = await Promise.all([1, 2, 3].map(() => pidOf(options)));
    expect(first).toBeGreaterThan(0);
    expect(others).toEqual([first, first]);
    expect(JSON.parse((await run(options, "env")).result.result)).not.toHaveProperty("OPENAI_API_KEY");
  });

  test("gets its calls back with their results, and no attachments", async () => {
    const { turn, blocks } = await run({ ...(await machine()).options, systemPrompt: "Be brief." }, "read");
    expect(blocks.slice(0, 3).map(({ type }) => type)).toEqual(["thinking", "text", "tool_use"]);
    const params = { file_path: "a.txt", limit: 5 };
    expect(JSON.parse((await turn([image])).result.result)).toEqual([
      { type: "system", text: expect.stringContaining("Be brief.") },
      { type: "user", text: "read" },
      {
        type: "model",
        response: [
          { type: "segment", segmentType: "thought", text: "Hm.", ended: true },
          "Reading.",
          {
            type: "functionCall",
            name: "Read",
            params,
            result: expect.stringContaining("alpha"),
            startsNewChunk: true,
          },
          expect.any(String),
        ],
      },
      { type: "user", text: expect.stringContaining("The image was left out") },
      { type: "model", response: [] },
    ]);
  });

  test("a call that is cut off never runs", async () => {
    const { asked, result } = await run((await machine()).options, "cut");
    expect(asked).toEqual([]);
    expect(result.result).toContain("cut off");
  });

  test("an interrupt ends a reply or a wait for one, and the model stays loaded", async () => {
    const { options } = await machine();
    const pid = await pidOf(options);
    const speaking = await open({ ...options, includePartialMessages: true });
    await speaking.session.send("wait");
    for await (const { event } of speaking.session.stream()) if (event?.type === "content_block_delta") break;
    const waiting = await open(options);
    await waiting.session.send("crash");
    for await (const { subtype } of waiting.session.stream()) if (subtype === "init") break;
    for (const { session } of [waiting, speaking]) {
      await session.interrupt();
      expect((await nextTurn(session)).result.is_error).toBe(true);
    }
    expect(await pidOf(options)).toBe(pid);
  });

  test.each([
    ["crash", {}, "ended with SIGKILL"],
    ["freeze", { ASSENT_STALL_TIMEOUT_MS: "200" }, "stalled"],
  ])("after a %s the turn fails, and the next loads it again", async (prompt, env, words) => {
    const { options } = await machine();
    const pid = await pidOf(options);
    const { result } = await run({ ...options, env: { ...options.env, ...env, ASSENT_MAX_RETRIES: "0" } }, prompt);
    expect(result.errors.join()).toContain(words);
    expect(isRunning(pid)).toBe(false);
    expect(await pidOf(options)).toBeGreaterThan(0);
  });

  test("a prompt past ASSENT_CONTEXT_WINDOW is refused", async () => {
    const { options } = await machine();
    const { result } = await run(
      { ...options, env: { ...options.env, ASSENT_CONTEXT_WINDOW: "2000" } },
      "a ".repeat(2000),
    );
    expect(result.errors.join()).toContain("leaves no room in a context of 2000");
  });

  test("a reply that fills the context fails, though the library would drop history instead", async () => {
    // Like the real library, this one ignores a strategy that throws, and renders a shorter history.
    const shifting = `
      exports.LlamaChat = class {
        constructor({ chatWrapper }) { this.wrapper = chatWrapper; }
        dispose() {}
        async generateResponse(history, { contextShift, onResponseChunk }) {
          try { await contextShift.strategy({ chatHistory: history }); } catch {}
          this.wrapper.generateContextState({ chatHistory: history.slice(-1) });
          onResponseChunk({ text: "I forget." });
          return { metadata: {} };
        }
      };`;
    const { options } = await machine({
      npm: `${INSTALL}\necho '${shifting}' >> node_modules/node-llama-cpp/index.js`,
    });
    const { result } = await run(options);
    expect(result.errors?.join()).toContain("leaves no room in a context of 32768");
  });
});
