import type { Arguments, JsonSchema } from "../core/messages.ts";

interface Issue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[] | undefined;
}
type Outcome = { value?: unknown; issues?: readonly Issue[] | undefined };

interface StandardSchema {
  "~standard": {
    vendor: string;
    validate(value: unknown): Outcome | Promise<Outcome>;
    jsonSchema?: { input(options: { target: string }): JsonSchema };
  };
}

export interface Shape {
  jsonSchema: JsonSchema;
  /** Applies defaults, transforms and the checks that JSON Schema cannot state. */
  parse?(input: Arguments): Promise<Arguments>;
}

const isStandard = (value: unknown): value is StandardSchema => "~standard" in Object(value);
const isZod4 = (schema: StandardSchema): boolean => "_zod" in schema;
const isZod = (value: unknown): boolean => isStandard(value) && value["~standard"].vendor === "zod";

async function objectOf(fields: Record<string, StandardSchema>): Promise<StandardSchema> {
  const versions = new Set(Object.values(fields).map(isZod4));
  if (versions.size > 1) throw new Error("its fields mix Zod 3 and Zod 4. Use one of them.");
  const { objectSchema } = versions.has(true) ? await import("./zod4.ts") : await import("./zod3.ts");
  return objectSchema(fields as never) as StandardSchema;
}

async function jsonSchemaOf(schema: StandardSchema): Promise<JsonSchema> {
  if (isZod(schema)) {
    const { toJsonSchema } = isZod4(schema) ? await import("./zod4.ts") : await import("./zod3.ts");
    return toJsonSchema(schema as never);
  }
  const { vendor, jsonSchema } = schema["~standard"];
  if (!jsonSchema) throw new Error(`this ${vendor} schema gives no JSON Schema. Convert it, and pass the result.`);
  return jsonSchema.input({ target: "draft-2020-12" });
}

function describe({ path = [], message }: Issue): string {
  const place = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
  return place ? `${place}: ${message}` : message;
}

async function fromStandard(schema: StandardSchema): Promise<Shape> {
  return {
    jsonSchema: await jsonSchemaOf(schema),
    async parse(input) {
      const { value, issues } = await schema["~standard"].validate(input);
      if (issues) throw new Error(`Invalid input. ${issues.map(describe).join("; ")}`);
      return value as Arguments;
    },
  };
}

/** Reads the `shape` given to `tool`. Its errors finish the sentence "The tool cannot be used: …". */
export async function readShape(shape: unknown): Promise<Shape> {
  if (isStandard(shape)) {
    const read = await fromStandard(shape);
    if ((read.jsonSchema.type ?? "object") !== "object") throw new Error("its schema must describe an object.");
    return read;
  }
  if (shape && typeof shape === "object" && !Array.isArray(shape)) {
    const fields = shape as Arguments;
    if (Object.keys(fields).length === 0 || fields.type === "object") return { jsonSchema: fields };
    if (Object.values(fields).every(isZod)) return fromStandard(await objectOf(fields));
  }
  throw new Error(
    'its shape must be {}, an object of Zod fields (3.24 or later), a Standard Schema, or a JSON Schema with "type": "object".',
  );
}
