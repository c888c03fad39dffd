// Errors as the providers' own pages describe them.
import { expect, test } from "vitest";
import { image, mockModel, run } from "./support.ts";

const USAGE_LIMITS = "You have reached your API usage limits.";

test.each([
  [429, { code: "credit_balance_exhausted" }, {}, "billing_error", 1],
  [429, { code: "organization_usage_limit_exceeded" }, {}, "billing_error", 1],
  [429, { code: "project_spend_limit_exceeded" }, {}, "billing_error", 1],
  [429, { type: "rate_limit_error", details: { error_code: "enforced_spend_limit_reached" } }, {}, "billing_error", 1],
  [429, { type: "rate_limit_error", message: USAGE_LIMITS }, {}, "billing_error", 1],
  [400, { message: USAGE_LIMITS.replace("your", "your specified workspace") }, {}, "billing_error", 1],
  [429, { type: "rate_limit_error", details: { error_code: "ramp_limit_exceeded" } }, {}, "rate_limit", 2],
  [429, { type: "rate_limit_error", code: "slow_down" }, {}, "rate_limit", 2],
  [503, { code: "server_is_overloaded" }, {}, "server_error", 2],
  [429, {}, { "x-should-retry": "false" }, "rate_limit", 1],
  [500, {}, { "x-should-retry": "false" }, "server_error", 1],
  [400, {}, { "x-should-retry": "true" }, "server_error", 2],
])("%i %j with %j is %s", async (status, fields, headers, kind, attempts) => {
  const body = JSON.stringify({ error: { message: "No", ...fields } });
  const mock = await mockModel(() => ({ fail: { status, body, headers: { "retry-after": "0", ...headers } } }));
  const { error } = await run({ env: { ...mock.env, ASSENT_MAX_RETRIES: "1" } });
  expect([error, mock.requests.length]).toEqual([kind, attempts]);
});

test("an image is sent again if the refusal was not its fault", async () => {
  const refusal = { fail: { status: 400, body: "Not now" } };
  const mock = await mockModel([refusal, refusal, "Seen"]);
  const { error, turn } = await run({ env: mock.env }, [image]);
  expect([error, (await turn()).result.result]).toEqual(["invalid_request", "Seen"]);
  expect(mock.requests.map(({ messages }) => messages[0].content[0].type)).toEqual(["image", "text", "image"]);
});
