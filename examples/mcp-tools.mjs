// Tools that run in your own process: a rule covers the look-up, and the refund is asked.
import { createSdkMcpServer, query, tool } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import * as z from "zod";

const text = (value) => ({ content: [{ type: "text", text: value }] });

const shop = createSdkMcpServer({
  name: "shop",
  tools: [
    tool("order", "Look up an order", { id: z.string() }, ({ id }) => text(`Order ${id}: 80 EUR, arrived broken`), {
      readOnlyHint: true,
    }),
    tool("refund", "Refund an order", { id: z.string(), euros: z.number().positive() }, ({ id, euros }) =>
      text(`Refunded ${euros} EUR on order ${id}`),
    ),
  ],
});

const options = {
  model: scriptedModel([
    call("mcp__shop__order", { id: "A17" }),
    call("mcp__shop__refund", { id: "A17", euros: 80 }),
    "The order is refunded.",
  ]),
  mcpServers: { shop },
  allowedTools: ["mcp__shop__order"],
  canUseTool(toolName, input) {
    console.log("Asked:", toolName, input.arguments);
    if (toolName === "mcp__shop__refund" && input.arguments.euros <= 100) return { behavior: "allow" };
    return { behavior: "deny", message: "That needs a manager." };
  },
};

for await (const event of query({ prompt: "Sort out order A17.", options })) {
  if (event.type === "user") console.log(event.message.content[0].content);
  if (event.type === "result") console.log(event.result);
}
