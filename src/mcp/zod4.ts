import * as z from "zod/mini";
import type { JsonSchema } from "../core/messages.ts";

export function objectSchema(fields: z.core.$ZodShape): unknown {
  return z.object(fields);
}

export function toJsonSchema(schema: z.core.$ZodType): JsonSchema {
  return z.toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    // Early releases of Zod 4 keep descriptions where another copy of Zod does not see them.
    override({ zodSchema, jsonSchema }) {
      if ("description" in zodSchema && zodSchema.description) jsonSchema.description = String(zodSchema.description);
    },
  });
}
