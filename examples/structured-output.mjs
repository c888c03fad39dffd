// The final answer is checked against a schema, and retried if it does not fit.
import { query } from "assent-sdk";
import { scriptedModel } from "assent-sdk/testing";
import * as z from "zod";

const model = scriptedModel(['{"risk": "tiny"}', '{"risk": "low", "files": ["greet.js"]}']);

const Review = z.object({ risk: z.enum(["low", "high"]), files: z.array(z.string()) });
const outputFormat = { type: "json_schema", schema: z.toJSONSchema(Review) };
for await (const event of query({ prompt: "Review the change.", options: { model, outputFormat } })) {
  if (event.type === "result") console.log(Review.parse(event.structured_output));
}
