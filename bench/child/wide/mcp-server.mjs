// The least that an MCP server can be, so that the time measured is the client's.
import { createInterface } from "node:readline";

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "bench", version: "1" },
  }),
  "tools/list": () => ({
    tools: [{ name: "proof", inputSchema: { type: "object", properties: { n: { type: "number" } } } }],
  }),
  "tools/call": ({ arguments: { n } }) => ({ content: [{ type: "text", text: `content-${n}.` }] }),
};

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  const reply = METHODS[method] ? { result: METHODS[method](params) } : { error: { code: -32601, message: method } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
