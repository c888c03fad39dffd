import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Environment } from "../../core/environment.ts";
import { type Model, ModelError, type ModelRequest } from "../../core/model.ts";
import { THINKING_BUDGET } from "../catalog.ts";
import { Failure } from "../failure.ts";
import type { Draft, ReplyBuilder } from "../reply.ts";
import { type Adapter, RetryingModel } from "../retry.ts";
import { argumentsOf, functionsOf } from "./functions.ts";
import { chatHistory } from "./history.ts";
import { install } from "./install.ts";
import type { Report } from "./protocol.ts";
import { Runner } from "./runner.ts";

const CONTEXT_WINDOW = 32_768;

/** A model is loaded once, whatever number of sessions use it. */
const runners = new Map<string, Runner>();

class LocalAdapter implements Adapter {
  readonly cures = { key: "", address: "your network, or set HF_ENDPOINT to a mirror" };
  readonly secrets = [];
  /** Loading a large model from a slow disk is the longest silence. */
  readonly stallMs = 300_000;
  contextSize = CONTEXT_WINDOW;
  readonly #id: string;
  readonly #env: Environment;

  constructor(id: string, env: Environment) {
    this.#id = id;
    this.#env = env;
  }

  async attempt(request: ModelRequest, reply: ReplyBuilder, stallMs: number): Promise<void> {
    const { system, messages, tools, effort = "low", signal } = request;
    const files = await install(this.#id === "local" ? undefined : this.#id, this.#env, request);
    const setup = { ...files, contextSize: this.contextSize };
    const key = JSON.stringify(setup);
    const runner = runners.get(key) ?? new Runner(setup, this.#env.forChildren());
    runners.set(key, runner);
    const job = {
      history: chatHistory(system, messages, this.#id),
      ...functionsOf(tools),
      thoughtTokens: THINKING_BUDGET[effort],
    };
    await runner.run(job, { signal, stallMs, onReport: reader(request, reply) });
  }
}

function reader({ tools }: ModelRequest, reply: ReplyBuilder): (report: Report) => void {
  let open: Draft | undefined;
  return (report) => {
    if (report.type === "text" || report.type === "thinking") {
      if (open?.block.type !== report.type) {
        if (open) reply.close(open);
        open = reply.openText(report.type);
      }
      reply.write(open, report.text);
    } else if (report.type === "call") {
      if (open) reply.close(open);
      open = reply.openCall(undefined, report.name);
      const tool = tools.find(({ name }) => name === report.name);
      reply.write(open, JSON.stringify(tool && argumentsOf(report.params, tool)));
    } else if (report.type === "done") {
      reply.stop = report.cut ? "max_tokens" : "end_turn";
      Object.assign(reply.usage, report.usage);
    } else if (report.type === "failed") {
      throw new Failure("invalid_request", report.message, { tooLong: report.tooLong });
    }
  };
}

/** `asked` is `local` or the path of a GGUF file. Nothing is fetched or loaded before the first request. */
export function localModel(asked: string, name: string | undefined, env: Environment): Model {
  const id = asked === "local" ? asked : resolve(/^~[\\/]/.test(asked) ? join(env.home, asked.slice(1)) : asked);
  if (id !== "local" && !statSync(id, { throwIfNoEntry: false })?.isFile()) {
    const cure = 'Give the path of a GGUF file, or use "local" to have a model downloaded.';
    throw new ModelError("invalid_request", `There is no model file at ${id}. ${cure}`);
  }
  const adapter = new LocalAdapter(id, env);
  const identity = { name: name ?? id, id, origin: id, keySource: "none", contextWindow: CONTEXT_WINDOW };
  const model = new RetryingModel(identity, adapter, env);
  adapter.contextSize = model.contextWindow;
  return model;
}
