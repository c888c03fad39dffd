// A file that changes while its call waits makes the call stale, unless an earlier call of the same step changed it.
import type { FileVersion, Prepared } from "../core/tool.ts";
import type { Move } from "../log/entries.ts";
import type { CallState, Thread } from "../log/state.ts";
import { currentHash } from "../workspace/hash.ts";

const hashOf = (realPath: string): Promise<string | null | undefined> => currentHash(realPath).catch(() => undefined);

/** Before a change runs: the files that the step's other calls wait on, where nobody else has touched them. */
export async function awaitedFiles(
  { step }: Thread,
  running: CallState,
  { accesses: [first, ...others] }: Prepared,
): Promise<FileVersion[]> {
  const only =
    first?.action === "file_write" && others.length === 0 && running.block.name !== "Bash" ? first.realPath : undefined;
  const files: FileVersion[] = [];
  for (const call of step?.values() ?? []) {
    const file = call === running || call.result ? undefined : call.expected;
    if (!file || (only && only !== file.realPath) || files.some(({ realPath }) => realPath === file.realPath)) continue;
    if ((await hashOf(file.realPath)) === file.hash) files.push(file);
  }
  return files;
}

/** After it has run: what became of them. */
export async function movesOf(
  files: readonly FileVersion[],
  written: FileVersion | undefined,
): Promise<Move[] | undefined> {
  const moves: Move[] = [];
  for (const { realPath, hash: from } of files) {
    const hash = written?.realPath === realPath ? written.hash : await hashOf(realPath);
    if (hash !== undefined && hash !== from) moves.push({ realPath, from, hash });
  }
  return moves.length > 0 ? moves : undefined;
}
