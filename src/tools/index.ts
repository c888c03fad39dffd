import type { Tool } from "../core/tool.ts";
import { bashOutputTool, killShellTool } from "./background.ts";
import { bashTool, sandboxedBashTool } from "./bash.ts";
import { editTool, writeTool } from "./change.ts";
import { readTool } from "./read.ts";
import { globTool, grepTool } from "./search.ts";
import { webFetchTool } from "./web-fetch.ts";

const withBash = (bash: Tool<never>): readonly Tool[] =>
  [readTool, writeTool, editTool, globTool, grepTool, bash, bashOutputTool, killShellTool, webFetchTool] as Tool[];

const ON_HOST = withBash(bashTool);
const IN_SANDBOX = withBash(sandboxedBashTool);

/** The tools that touch files, processes and the web. All sessions share these objects. */
export function workspaceTools({ sandbox }: { sandbox: boolean }): readonly Tool[] {
  return sandbox ? IN_SANDBOX : ON_HOST;
}
