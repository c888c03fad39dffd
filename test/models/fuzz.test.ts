import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { folder } from "../support/folder.ts";
import { chatText, chunk, messageEvents, messagesText, rawServer, run, sse, textBlock } from "./support.ts";

const SEED = Number(process.env.ASSENT_TEST_SEED ?? 20270102);
const RUNS = Number(process.env.ASSENT_TEST_RUNS ?? 60);

const DIALECTS = {
  "claude-opus-4-6": {
    done: messagesText("Done"),
    events: (words, pieces) =>
      messageEvents([
        [
          { type: "thinking", thinking: "", signature: "" },
          { type: "thinking_delta", thinking: words },
          { type: "signature_delta", signature: "s" },
        ],
        textBlock(words),
        [
          { type: "tool_use", id: "t", name: "Probe", input: {} },
          ...pieces.map((partial_json) => ({ type: "input_json_delta", partial_json })),
        ],
      ]),
  },
  "openai/some-model": {
    done: chatText("Done"),
    events: (words, pieces) => [
      chunk({ reasoning_content: words, reasoning_details: [{ type: "reasoning.text", text: words }] }),
      chunk({ content: words }),
      chunk({ tool_calls: [{ index: 0, id: "t", function: { name: "Probe", arguments: "" } }] }),
      ...pieces.map((piece) => chunk({ tool_calls: [{ index: 0, function: { arguments: piece } }] })),
      chunk({}, "tool_calls"),
      { choices: [], usage: { prompt_tokens: 5, completion_tokens: 2, prompt_tokens_details: { cached_tokens: 1 } } },
      "[DONE]",
    ],
  },
};

const words = fc.string({ unit: "binary" }).map((text) => `é😀${text}`);
const cuts = fc.array(fc.nat(), { maxLength: 12 });
const split = (whole, places) =>
  [0, ...places.map((place) => place % whole.length).sort((a, b) => a - b)].map((from, index, all) =>
    whole.slice(from, all[index + 1]),
  );

/** Every place in a JSON value, as its parent and key. */
const placesIn = (value) =>
  typeof value === "object" && value
    ? Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])])
    : [];

describe.each(Object.entries(DIALECTS))("%s", (model, dialect) => {
  /** Gives a function that runs one turn whose first reply is these pieces of a stream. */
  async function player() {
    let next: (string | Buffer)[] | undefined;
    const server = await rawServer(async (response) => {
      const pieces = next ?? [dialect.done];
      next = undefined;
      response.writeHead(200, { "content-type": "text/event-stream" });
      for (const piece of pieces) await new Promise((resolve) => response.write(piece, () => setImmediate(resolve)));
      response.end();
    });
    const options = { model, cwd: folder(), persistSession: false, env: { ...server.env, ASSENT_MAX_RETRIES: "0" } };
    return (pieces) => {
      next = pieces;
      return run(options);
    };
  }

  test("a reply is the same however its arguments, lines and bytes are split", async () => {
    const play = await player();
    const property = fc.property(
      words,
      cuts,
      cuts,
      fc.constantFrom("\n", "\r\n", "\r"),
      async (text, inJson, inBytes, eol) => {
        const events = dialect.events(text, split(JSON.stringify({ text }), inJson));
        const stream = Buffer.from(`: comment\n\n${sse(...events)}`.replaceAll("\n", eol));
        const { blocks } = await play(split(stream, inBytes));
        expect(blocks).toMatchObject([
          { thinking: text },
          { text },
          { name: "Probe", input: { text } },
          { text: "Done" },
        ]);
      },
    );
    await fc.assert(property, { seed: SEED, numRuns: RUNS });
  });

  test("a stream cut anywhere gives the whole reply or an error, never a part", async () => {
    const play = await player();
    const stream = sse(...dialect.events("Words", ['{"a":', "1}"]));
    const property = fc.property(fc.nat(stream.length), async (length) => {
      const { blocks, error } = await play([stream.slice(0, length)]);
      if (error) expect([error, blocks.filter(({ type }) => type !== "text")]).toEqual(["server_error", []]);
      else
        expect(blocks).toMatchObject([{ thinking: "Words" }, { text: "Words" }, { input: { a: 1 } }, { text: "Done" }]);
    });
    await fc.assert(property, { seed: SEED, numRuns: RUNS });
  });

  test("any damage gives a well-formed reply or a model error, and the session goes on", async () => {
    const play = await player();
    const junk = fc.oneof(
      fc.constantFrom(undefined, null, "", -1, 1e99, true, [], {}, [null]),
      fc.jsonValue({ maxDepth: 2 }),
    );
    const property = fc.property(fc.array(fc.tuple(fc.nat(), junk), { minLength: 1, maxLength: 3 }), async (damage) => {
      const events = dialect.events("Words", ['{"a":', "1}"]);
      const places = placesIn(events);
      for (const [place, value] of damage) {
        const [parent, key] = places[place % places.length];
        parent[key] = value;
      }
      const stream = events.map((event) => `data: ${event === "[DONE]" ? event : JSON.stringify(event)}\n\n`);
      const { blocks, error, result, turn } = await play([stream.join("")]);

      expect(error).toBe(result.is_error ? "server_error" : undefined);
      for (const { input, provider, invalid, ...strings } of blocks) {
        expect(Object.values(strings).filter((value) => typeof value !== "string")).toEqual([]);
      }
      for (const count of Object.values(result.usage)) expect(count).toSatisfy((n) => Number.isInteger(n) && n >= 0);
      expect((await turn()).result.result).toBe("Done");
    });
    await fc.assert(property, { seed: SEED, numRuns: RUNS * 3 });
  });
});
