import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { messageOf } from "../core/errors.ts";
import type { Arguments } from "../core/messages.ts";
import * as chat from "./mock-chat.ts";
import * as messages from "./mock-messages.ts";
import { player, type Refusal, refusal, type Script, type ScriptedRequest } from "./script.ts";

export interface MockRequest extends ScriptedRequest {
  path: string;
  headers: Record<string, string | string[] | undefined>;
  /** The JSON that was sent, in the dialect's own shape. */
  body: Arguments;
  /** The same, byte for byte. */
  bodyText: string;
}

export interface MockModel extends AsyncDisposable {
  url: string;
  /** Points a session or a process at this server. `ASSENT_MODEL: "openai/mock"` picks the other dialect. */
  env: Record<string, string>;
  /** Every request so far, oldest first. */
  requests: MockRequest[];
  close(): Promise<void>;
}

/** Plays a script on a loopback port, as Anthropic Messages and as OpenAI Chat Completions. */
export async function startMockModel(script: Script): Promise<MockModel> {
  const play = player(script);
  const requests: MockRequest[] = [];

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url: path = "", headers } = incoming;
    const bodyText = await text(incoming);
    const dialect = /\/messages(\?|$)/.test(path) ? messages : /\/chat\/completions(\?|$)/.test(path) && chat;
    if (!dialect) return refuse(response, refusal({ status: 404, body: `The mock model does not serve ${path}.` }));
    const body = JSON.parse(bodyText);
    if (!body.stream) throw new Error("only streaming is served");
    const request = { ...dialect.readRequest(body), path, headers, body, bodyText };
    requests.push(request);

    const outcome = await play(request);
    if ("status" in outcome) return refuse(response, outcome);
    const stream = [...dialect.events(outcome, body.model)].join("");
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (outcome.breaks === "drop") response.write(stream, () => response.destroy());
    else if (outcome.breaks === "stall") response.write(stream);
    else response.end(stream);
  }

  const server = createServer((incoming, response) => {
    serve(incoming, response).catch((error) => {
      refuse(response, refusal({ status: 400, body: `The mock model cannot read the request: ${messageOf(error)}` }));
    });
  });
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const url = `http://${host}`;
  const close = (): Promise<void> => new Promise((resolve) => server.close(() => resolve()).closeAllConnections());
  const env = {
    ASSENT_MODEL: "claude-mock",
    ANTHROPIC_API_KEY: "mock-anthropic-key",
    ANTHROPIC_BASE_URL: url,
    OPENAI_API_KEY: "mock-openai-key",
    OPENAI_BASE_URL: `${url}/v1`,
    NO_PROXY: [process.env.NO_PROXY ?? [], host].flat().join(","),
  };
  return { url, env, requests, close, [Symbol.asyncDispose]: close };
}

function refuse(response: ServerResponse, { status, headers, body }: Refusal): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(body);
}
