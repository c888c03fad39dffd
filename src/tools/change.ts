import type { Tool } from "../core/tool.ts";
import { FILE_PATH, type FilePlan, placeOf, planFor } from "./file-access.ts";
import type { Change } from "./revise.ts";
import { objectSchema } from "./spec.ts";

export interface WriteInput {
  file_path: string;
  content: string;
}

export interface EditInput {
  file_path: string;
  old_string: string;
  new_string: string;
  after?: string;
  replace_all?: boolean;
}

let revise: Promise<typeof import("./revise.ts")> | undefined;
const load = (): NonNullable<typeof revise> => (revise ??= import("./revise.ts"));

const changesOneFile: Omit<Tool<Change, FilePlan>, "name" | "description" | "inputSchema" | "action"> = {
  resourceArgument: "file_path",
  readOnly: false,
  prepare: ({ file_path }, context) => planFor("file_write", placeOf(file_path, context)),
  review: async (change, { file }, context) => (await load()).reviewChange(change, file, context),
  run: async (change, { file }, context) => (await load()).makeChange(change, file, context),
};

export const writeTool: Tool<WriteInput, FilePlan> = {
  name: "Write",
  description:
    "Create a file, with its folders, or replace all of a file that you have Read. To change part of a file, use Edit.",
  inputSchema: objectSchema({ file_path: FILE_PATH, content: { type: "string" } }),
  action: "file_write",
  ...changesOneFile,
};

export const editTool: Tool<EditInput, FilePlan> = {
  name: "Edit",
  description:
    "Replace text in a file that you have Read. old_string must match exactly once, indentation included and " +
    "without Read's line numbers; add neighbouring lines to make it unique. Line endings and encoding are kept for you.",
  inputSchema: objectSchema(
    { file_path: FILE_PATH, old_string: { type: "string" }, new_string: { type: "string" } },
    {
      after: { type: "string", description: "Unique text: change the first match that follows it" },
      replace_all: { type: "boolean", description: "Change every match" },
    },
  ),
  action: "file_edit",
  ...changesOneFile,
};
