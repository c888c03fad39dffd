// A bare loop on node:http: no log, no rules, no validation, no retries.
import { bash, read } from "./plain-tools.mjs";

const { request } = process.getBuiltinModule("http");
const url = `${process.env.ANTHROPIC_BASE_URL}/v1/messages`;
const tools = ["Read", "Bash"].map((name) => ({ name, input_schema: { type: "object" } }));

const ask = (messages, onDelta, opening) =>
  new Promise((resolve, reject) => {
    const blocks = [];
    let rest = "";
    function take(chunk) {
      const lines = (rest + chunk).split("\n");
      rest = lines.pop();
      for (const line of lines) {
        if (!line.startsWith("data: ")) continue;
        const { content_block, delta, index } = JSON.parse(line.slice(6));
        if (content_block) blocks.push(content_block);
        if (delta?.partial_json) blocks[index].input = JSON.parse(delta.partial_json);
        if (delta?.text) {
          blocks[index].text += delta.text;
          onDelta?.();
        }
      }
    }
    const body = JSON.stringify({ model: "claude-sonnet-4-6", stream: true, tools, messages });
    request(url, { method: "POST" }, (response) => {
      response
        .setEncoding("utf8")
        .on("data", take)
        .on("end", () => resolve(blocks));
    })
      .on("error", reject)
      .end(opening ? Buffer.concat([opening, Buffer.from(body.slice(1))]) : body);
  });

/** The arguments are for floor-logged.mjs and floor-careful.mjs. */
export const bareLoop =
  (openLog, opening) =>
  async (prompt, { approve, onDelta }) => {
    const messages = [{ role: "user", content: prompt }];
    const log = openLog?.();
    for (;;) {
      log?.append(messages.at(-1));
      const [block] = await ask(messages, onDelta, opening);
      log?.append(block);
      if (block.type === "text") {
        log?.close();
        return { text: block.text };
      }
      if (log) await log.asked(block, approve);
      else if (block.name === "Bash") await approve();
      const content = block.name === "Bash" ? await bash(block.input) : read(block.input);
      messages.push(
        { role: "assistant", content: [block] },
        { role: "user", content: [{ type: "tool_result", tool_use_id: block.id, content }] },
      );
    }
  };

export default bareLoop();
