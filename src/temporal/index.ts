export { type TemporalSessions, type TemporalSessionsOptions, temporalSessions } from "./client.ts";
export type { SessionRef } from "./protocol.ts";
export { type RelayOptions, relayAnswers } from "./relay.ts";
export { type AssentWorkerOptions, type Host, type HostOptions, workerOptions } from "./worker.ts";
