// What the web server and the workers share.
import { Client, Connection } from "@temporalio/client";
import { postgresStore } from "assent-sdk/postgres";

export const address = process.env.TEMPORAL_ADDRESS ?? "127.0.0.1:7233";
export const taskQueue = "agents";
export const store = postgresStore(process.env.DATABASE_URL ?? "postgres://127.0.0.1/assent");
export const client = new Client({ connection: await Connection.connect({ address }) });
