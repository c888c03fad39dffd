import type { Redirect, Redirection } from "unbash";
import type { Analysis } from "./analysis.ts";
import { expandHereDocument, expandUnsplit, expandWord, MISREAD } from "./expand.ts";
import { NUMBER, TEXT } from "./holes.ts";

export interface Redirected {
  input: string | undefined;
  /** What it prints still goes where it went, with nothing mixed in. */
  keepsOutput: boolean;
  /** One of them may fail, so that the command does not run. */
  mayFail: boolean;
}

function redirectFile(analysis: Analysis, { operator, target }: Redirect, descriptor: number): boolean {
  const paths = target ? expandWord(analysis, target) : [];
  const [first = ""] = paths;
  if (operator.endsWith("&") && /^-./s.test(target?.text ?? "")) analysis.unknown(MISREAD);
  if (operator.endsWith("&") && paths.length === 1 && /^(\d+-?|-)$/.test(first)) {
    const usual = /^[12-]$/.test(first);
    analysis.files.descriptors.rearranged ||= !usual;
    return !usual;
  }
  // Bash expands the target of `>&` a second time.
  if (operator === ">&" && paths.some((path) => !/^[\w./-]+$/.test(path)))
    analysis.unknown("the target of >& is expanded twice");
  analysis.files.descriptors.rearranged ||= operator === "<" && descriptor !== 0;
  for (const path of paths) {
    for (const folder of analysis.state.folders) {
      if (operator.startsWith("<")) analysis.files.use({ path, role: "read" }, folder);
      if (operator.includes(">")) analysis.files.use({ path, role: "write" }, folder);
    }
  }
  return paths.length !== 1 || first !== "/dev/null";
}

export function applyRedirects(
  analysis: Analysis,
  redirects: readonly Redirection[],
  piped: string | undefined,
): Redirected {
  const result: Redirected = { input: piped, keepsOutput: true, mayFail: false };
  const outer = analysis.node;
  for (const redirect of redirects) {
    analysis.node = redirect;
    const { descriptor: given, operator } = redirect;
    if (given?.type === "FileDescriptorVariable") analysis.assign(given.name, { text: NUMBER, inherited: false });
    const descriptor = given ? (given.type === "FileDescriptor" ? given.value : -1) : operator.startsWith("<") ? 0 : 1;
    let text: string | undefined;
    if (redirect.type === "HereDoc") text = expandHereDocument(analysis, redirect);
    else if (redirect.type === "HereString")
      text = `${redirect.target ? expandUnsplit(analysis, redirect.target) : ""}\n`;
    else if (redirectFile(analysis, redirect, descriptor)) result.mayFail = true;

    if (descriptor === 0) result.input = text;
    else if (descriptor !== 2 || redirect.type !== "Redirect" || redirect.target?.text !== "/dev/null")
      result.keepsOutput = false;
  }
  analysis.node = outer;
  return result;
}

/** A substitution shares its command's input, so after one that may have read from it, the rest is unknown. */
export function untouched(analysis: Analysis, input: string | undefined, readersBefore: number): string | undefined {
  return input !== undefined && analysis.inputReaders > readersBefore ? TEXT : input;
}
