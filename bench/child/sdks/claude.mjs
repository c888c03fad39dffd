import { query } from "@anthropic-ai/claude-agent-sdk";
import { turnThrough } from "./query.mjs";

export default turnThrough(query);
