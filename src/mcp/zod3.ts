import * as z from "zod/v3";
import { zodToJsonSchema } from "zod-to-json-schema";
import type { JsonSchema } from "../core/messages.ts";

export function objectSchema(fields: z.ZodRawShape): unknown {
  return z.object(fields);
}

export function toJsonSchema(schema: z.ZodTypeAny): JsonSchema {
  // Unknown keys are dropped, not refused, as with Zod 4.
  return zodToJsonSchema(schema, { pipeStrategy: "input", removeAdditionalStrategy: "strict" });
}
