export type { Message } from "../core/messages.ts";
export { type MockModel, type MockRequest, startMockModel } from "./mock-server.ts";
export { call, type Reply, type Script, type ScriptedRequest, type Step } from "./script.ts";
export { type ScriptedModel, scriptedModel } from "./scripted-model.ts";
