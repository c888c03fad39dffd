import { fileURLToPath } from "node:url";

export const CLI = fileURLToPath(new URL("cli.js", import.meta.resolve("assent-sdk")));
