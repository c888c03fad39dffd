// The child process that holds a model; protocol.ts describes its messages.
// Plain JavaScript, so that Node can start it from the sources as well as from the bundle.
import { createRequire as requireFrom } from "node:module";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const MAX_REPLY_TOKENS = 8192;
const LEAST_REPLY_TOKENS = 256;
const MAX_CALLS = 8;
/** A prompt is read in pieces of this many tokens, since the library heeds no abort while it reads. */
const PIECE = 256;
/** What the makers of the default model advise. A penalty on repeats would spoil the text that Edit must quote. */
const SAMPLING = { temperature: 0.7, topP: 0.8, topK: 20, repeatPenalty: false };

const setup = JSON.parse(process.argv[2]);
const report = (message) => process.send(message);
let controller = new AbortController();

class TooLong extends Error {}

async function load() {
  const entry = requireFrom(join(setup.runtime, "package.json")).resolve("node-llama-cpp");
  const library = await import(pathToFileURL(entry).href);
  const llama = await library.getLlama({ build: "never", progressLogs: false, logLevel: "error" });
  const model = await llama.loadModel({ modelPath: setup.weights });
  // The library takes at least four threads, which fight each other on fewer cores.
  const threads = Math.min(llama.cpuMathCores, availableParallelism());
  const context = await model.createContext({ contextSize: { max: setup.contextSize }, threads });
  return { library, sequence: context.getSequence(), format: library.resolveChatWrapper(model) };
}

/** Brings the context up to the prompt's last piece. Gives the number of tokens that it held already. */
async function read(sequence, prompt, signal) {
  await sequence.adaptStateToTokens(prompt, false);
  const held = sequence.nextTokenIndex;
  for (let at = held; at + PIECE < prompt.length; at += PIECE) {
    signal.throwIfAborted();
    await sequence.evaluateWithoutGeneratingNewTokens(prompt.slice(at, at + PIECE));
    report({ type: "working" });
  }
  return held;
}

async function generate({ library, sequence, format }, { history, described, enforced, thoughtTokens }, signal) {
  // The model reads the tools' real schemas, and not their longer forms for the grammar.
  const chatWrapper = Object.create(format);
  chatWrapper.generateContextState = ({ chatHistory }) =>
    format.generateContextState({ chatHistory, availableFunctions: described, documentFunctionParams: true });
  const prompt = chatWrapper
    .generateContextState({ chatHistory: history })
    .contextText.tokenize(sequence.model.tokenizer);
  const tooLong = () => {
    throw new TooLong(
      `the conversation (${prompt.length} tokens) leaves no room in a context of ${sequence.contextSize}`,
    );
  };
  // The engine compacts a history. The library would drop its start in silence, and falls back on that
  // when a strategy throws. It cannot do so without rendering the history, so that must fail too.
  const refuseShift = () => {
    chatWrapper.generateContextState = tooLong;
    tooLong();
  };
  const maxTokens = Math.min(MAX_REPLY_TOKENS, sequence.contextSize - prompt.length - LEAST_REPLY_TOKENS);
  if (maxTokens < LEAST_REPLY_TOKENS) tooLong();

  const held = await read(sequence, prompt, signal);
  const before = sequence.tokenMeter.usedOutputTokens;
  const chat = new library.LlamaChat({ contextSequence: sequence, chatWrapper });
  let unfinished;
  try {
    const { metadata } = await chat.generateResponse(history, {
      ...SAMPLING,
      signal,
      maxTokens,
      budgets: { thoughtTokens: Math.min(thoughtTokens, Math.floor(maxTokens / 2)) },
      contextShift: { size: 1, strategy: refuseShift },
      functions: enforced,
      maxParallelFunctionCalls: MAX_CALLS,
      onResponseChunk: ({ segmentType, text }) =>
        report({ type: segmentType === "thought" ? "thinking" : "text", text }),
      onFunctionCallParamsChunk({ functionName, done }) {
        unfinished = done ? undefined : functionName;
        report({ type: "working" });
      },
      onFunctionCall: ({ functionName, params }) => report({ type: "call", name: functionName, params }),
    });
    const cut = metadata.stopReason === "maxTokens";
    if (cut && unfinished) report({ type: "call", name: unfinished, params: {} });
    const output_tokens = sequence.tokenMeter.usedOutputTokens - before;
    return { cut, usage: { input_tokens: prompt.length - held, cache_read_input_tokens: held, output_tokens } };
  } finally {
    chat.dispose();
  }
}

// An ordinary exit would wait for native work.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));

const loading = load().catch((error) => {
  process.stderr.write(`${setup.weights} could not be loaded: ${error.message}`, () => process.exit(1));
  return new Promise(() => {});
});

process.on("message", async (message) => {
  if (message === "abort") return controller.abort();
  controller = new AbortController();
  const { signal } = controller;
  try {
    report({ type: "done", ...(await generate(await loading, message, signal)) });
  } catch (error) {
    report({ type: "failed", message: error.message, tooLong: error instanceof TooLong });
  }
});
