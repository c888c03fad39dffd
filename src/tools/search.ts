import { isAbsolute } from "node:path";
import type { Place } from "../core/rules.ts";
import type { PrepareContext, Tool } from "../core/tool.ts";
import { entryAt } from "../workspace/paths.ts";
import { type FilePlan, placeOf, planFor } from "./file-access.ts";
import { objectSchema } from "./spec.ts";

export const DEFAULT_MATCHES = 100;

export interface GrepInput {
  pattern: string;
  path?: string;
  include?: string;
  head_limit?: number;
}

interface GlobPlan extends FilePlan {
  /** What is left of the pattern below `file`. A leading slash anchors it there. */
  glob: string;
}

const PATTERN = { type: "string", minLength: 1 };

function searchPlan(file: Place): FilePlan {
  if (entryAt(file.realPath)?.isDirectory() === false) return planFor("file_read", file);
  const { path, realPath } = file;
  return { resource: path, file, accesses: [{ action: "file_read", resource: path, realPath, search: true }] };
}

/** The folders that a pattern names outright are where the search really starts, so they are what is judged. */
function globPlan(pattern: string, path: string, context: PrepareContext): GlobPlan {
  const base = placeOf(path, context);
  const [, folders = "", rest = ""] = /^([^*?[{\\]*\/)?(.*)$/s.exec(pattern) ?? [];
  if (!folders) return { ...searchPlan(base), glob: rest };
  const isRooted = isAbsolute(folders) || folders.startsWith("~/");
  const plan = searchPlan(placeOf(isRooted ? folders : `${path}/${folders}`, context));
  const isBelow = !isRooted && plan.file.path.startsWith(`${base.path}/`);
  return { ...plan, resource: isBelow ? base.path : plan.resource, glob: `/${rest || "**"}` };
}

export const globTool: Tool<{ pattern: string; path?: string }, GlobPlan> = {
  name: "Glob",
  description:
    'Find files by name, as in "src/**/*.{ts,tsx}". A pattern with no slash matches at any depth. ' +
    "Skips what .gitignore names, unless you search inside it.",
  inputSchema: objectSchema(
    { pattern: PATTERN },
    { path: { type: "string", description: "Folder to search; by default the working directory" } },
  ),
  action: "file_read",
  resourceArgument: "path",
  readOnly: true,
  prepare: ({ pattern, path }, context) => globPlan(pattern, path || ".", context),
  run: async (_input, { file, glob }, context) => (await import("./find.ts")).findFiles(file, glob, context),
};

export const grepTool: Tool<GrepInput, FilePlan> = {
  name: "Grep",
  description:
    "Search the content of files for a regular expression (ripgrep syntax; start with (?i) to ignore case). " +
    "Gives path:line:text. Skips binary files and what .gitignore names.",
  inputSchema: objectSchema(
    { pattern: PATTERN },
    {
      path: { type: "string", description: "File or folder; by default the working directory" },
      include: { type: "string", description: 'Only files that match this glob, as in "*.py"' },
      head_limit: { type: "integer", minimum: 0, description: `Most lines to show, default ${DEFAULT_MATCHES}` },
    },
  ),
  action: "file_read",
  resourceArgument: "path",
  readOnly: true,
  prepare: ({ path }, context) => searchPlan(placeOf(path || ".", context)),
  run: async (input, { file }, context) => (await import("./find.ts")).findLines(input, file, context),
};
