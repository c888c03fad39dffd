import { expect, test } from "vitest";
import { argumentsOf, functionsOf } from "../../src/models/local/functions.ts";

const string = { type: "string" };
const object = (properties, required = Object.keys(properties)) => ({ type: "object", properties, required });
const closed = (properties) => ({ type: "object", properties, additionalProperties: false });
const spec = (inputSchema) => ({ name: "probe", description: "", inputSchema });
const enforced = (schema) => functionsOf([spec(schema)]).enforced.probe.params;
const ANYTHING = { oneOf: expect.arrayContaining([{ type: "object", additionalProperties: true }]) };

test.each([
  [{ const: 3 }, { enum: [3] }],
  [{ type: "string", enum: ["a", "b"] }, { enum: ["a", "b"] }],
  [{ anyOf: [string, { type: "integer" }] }, { oneOf: [string, { type: "integer" }] }],
  [{ type: ["array", "null"], items: string }, { oneOf: [{ type: "array", items: string }, { type: "null" }] }],
  [
    { type: "string", minLength: 1, maxLength: 8192 },
    { type: "string", minLength: 1 },
  ],
  [{ $ref: "#/definitions/word" }, string],
  [
    { type: "object", additionalProperties: string },
    { ...closed({}), additionalProperties: string },
  ],
  [{ type: "object" }, { ...closed({}), additionalProperties: ANYTHING }],
  [{}, ANYTHING],
  [{ $ref: "https://example.com/schema" }, ANYTHING],
])("a property %j", (given, expected) => {
  expect(enforced({ ...object({ value: given }), definitions: { word: string } })).toEqual(closed({ value: expected }));
});

test("optional properties may be left out, together or by a null each", () => {
  expect(enforced(object({ note: string, path: string }, ["path"]))).toEqual({
    oneOf: [closed({ path: string }), closed({ path: string, note: { oneOf: [string, { type: "null" }] } })],
  });
});

test.each([
  ["branches", object(Object.fromEntries([..."abcdefgh"].map((name) => [name, { $ref: "#/$defs/node" }])), ["a"])],
  ["chains", object({ next: { $ref: "#/$defs/node" }, note: string }, ["next"])],
])("a schema that %s into itself gives a grammar of bounded size", (_, node) => {
  expect(JSON.stringify(enforced({ ...node, $defs: { node } })).length).toBeLessThan(1_000_000);
});

test("only the nulls of optional properties are dropped, at any depth", () => {
  const row = object({ must: { type: ["string", "null"] }, may: string }, ["must"]);
  const properties = { rows: { anyOf: [{ type: "array", items: { $ref: "#/$defs/row" } }] }, free: {}, note: string };
  const params = { rows: [{ must: null, may: null }], free: { kept: null }, note: null };
  expect(argumentsOf(params, spec({ ...object(properties, []), $defs: { row } }))).toEqual({
    rows: [{ must: null }],
    free: { kept: null },
  });
});
