// A program that we do not know may run what its words say. We cannot tell, but a deny that they spell raises a doubt.
import type { CommandAccess } from "../core/access.ts";
import type { Invocation } from "./use.ts";

const INTERPRETER = /^(python|pypy|node|nodejs|deno|bun|tsx|ruby|perl|php|lua|osascript|rscript)$/;
const CARRIER =
  /^(ssh|tmux|screen|nix-shell|expect|(docker|podman|kubectl|vagrant|direnv|mise) .*\b(exec|run|ssh|x)\b)/;
const STRING = /"([^"\n]*)"|'([^'\n]*)'|`([^`\n]*)`/g;
const WRITES = /["'][wa]b?["']|write_?(file|text|bytes)|unlink|remove/i;

const MAX_WORDS = 16;

/** Words from which a command may start. `named` says that a program's name alone is enough of a sign. */
function mention({ analysis }: Invocation, words: string[], named: boolean): void {
  const { span, text: resource } = analysis;
  const access = (kept: string[]): CommandAccess => ({
    action: "execute_command",
    resource,
    span,
    words: kept,
    unsure: "named",
  });
  const { surroundings } = analysis;
  // `apt install curl` does not run curl.
  if (surroundings.restricts(access(words)) && (named || !surroundings.restricts(access(words.slice(0, 1))))) {
    analysis.command(access(words));
  }
}

/** Strings in code: `"git push"`, or `"git", "push"` as a list. */
function noteStrings(code: string, invocation: Invocation): void {
  const { analysis, folder } = invocation;
  const role = WRITES.test(code) ? "write" : "read";
  const strings = [...code.matchAll(STRING)].map(([text]) => text.slice(1, -1).slice(0, 1024));
  for (const [at, text] of strings.entries()) {
    if (!/\s/.test(text)) {
      analysis.files.use({ path: text, role, only: "mention" }, folder);
      mention(
        invocation,
        strings.slice(at, at + MAX_WORDS).map((word) => word.slice(0, 100)),
        true,
      );
      continue;
    }
    for (const command of text.split(/[;&|]+/)) {
      const words = command.trim().split(/\s+/, MAX_WORDS);
      mention(invocation, words, true);
      for (const path of words.slice(1)) analysis.files.use({ path, role, only: "mention" }, folder);
    }
  }
}

/** `bash deploy.sh` does what `./deploy.sh` does. */
export function noteScript(invocation: Invocation, words: readonly string[]): void {
  mention(invocation, words.slice(0, MAX_WORDS), true);
}

export function noteMentions(program: string, invocation: Invocation): void {
  if (INTERPRETER.test(program)) {
    noteScript(invocation, invocation.words);
    for (const code of [...invocation.words, invocation.input ?? ""]) noteStrings(code, invocation);
  }
  const carries = CARRIER.test([program, ...invocation.words.slice(0, 4)].join(" "));
  const words = carries ? invocation.words.flatMap((word) => word.split(/[\s;&|'"]+/)) : invocation.words;
  for (const [at, word] of words.entries()) {
    if (/^[\w./][\w./-]{0,99}$/.test(word))
      mention(
        invocation,
        words.slice(at, at + MAX_WORDS).map((one) => one.slice(0, 100)),
        carries,
      );
  }
}
