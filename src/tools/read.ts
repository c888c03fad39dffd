import type { Place } from "../core/rules.ts";
import type { Tool, ToolOutput } from "../core/tool.ts";
import { bytesOf, chunksOf, stampOf, statOf } from "../workspace/files.ts";
import { hashOf, isHashable, newHash } from "../workspace/hash.ts";
import { isBinary } from "./encoding.ts";
import { FILE_PATH, type FilePlan, notAFile, placeOf, planFor, sizeOf } from "./file-access.ts";
import { LineWindow } from "./line-window.ts";
import { checkMediaSize, mediaBlock, mediaTypeOf } from "./media.ts";
import { notebookText } from "./notebook.ts";
import { objectSchema } from "./spec.ts";

const DEFAULT_LINES = 2000;
const MAX_NOTEBOOK_BYTES = 10 * 1024 * 1024;

interface ReadInput {
  file_path: string;
  offset?: number;
  limit?: number;
}

export const readTool: Tool<ReadInput, FilePlan> = {
  name: "Read",
  description:
    `Read a file. Gives up to ${DEFAULT_LINES} lines, each as its number, a tab and its text. ` +
    "Also shows images, PDFs and notebooks. You must Read a file before you Edit or overwrite it.",
  inputSchema: objectSchema(
    { file_path: FILE_PATH },
    {
      offset: { type: "integer", minimum: 0, description: "First line, counted from 1" },
      limit: { type: "integer", minimum: 1, description: "Number of lines" },
    },
  ),
  action: "file_read",
  resourceArgument: "file_path",
  readOnly: true,
  prepare: ({ file_path }, context) => planFor("file_read", placeOf(file_path, context)),

  async run({ offset, limit }, { file }, { signal }) {
    const { path, realPath } = file;
    const stats = statOf(realPath);
    if (!stats?.isFile()) throw new Error(notAFile(path, stats));
    if (/\.ipynb$/i.test(path) && offset === undefined && limit === undefined && stats.size <= MAX_NOTEBOOK_BYTES) {
      const bytes = await bytesOf(realPath, stats.size);
      // Hashing pauses, and so parts the reading from the parsing.
      const hash = await hashOf(bytes);
      const content = notebookText(bytes);
      if (content) return { content, file: { realPath, hash } };
    }

    const window = new LineWindow(offset || 1, limit ?? DEFAULT_LINES);
    const hash = isHashable(stats) ? newHash() : undefined;
    let read = 0;
    for await (const chunk of chunksOf(realPath, stats.size, signal)) {
      if (read === 0) {
        const mediaType = mediaTypeOf(chunk);
        if (mediaType) return readMedia(file, mediaType, stats.size);
        if (isBinary(chunk))
          throw new Error(`${path} is a binary file of ${sizeOf(stats.size)}. Inspect it with Bash.`);
      }
      read += chunk.length;
      window.add(chunk);
      hash?.update(chunk);
      if (window.full && !hash) break;
    }
    const content = window.finish(hash !== undefined || read >= stats.size);
    return { content, file: { realPath, hash: hash?.digest("hex") ?? stampOf(stats) } };
  },
};

async function readMedia({ path, realPath }: Place, mediaType: string, size: number): Promise<ToolOutput> {
  checkMediaSize(path, mediaType, size);
  const bytes = await bytesOf(realPath, size);
  return { content: [mediaBlock(mediaType, bytes)], file: { realPath, hash: await hashOf(bytes) } };
}
