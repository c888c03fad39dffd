// The scripts of sed and awk can write files and run commands, so only their plain forms count as reading.
import { hasHole, NUMBER, TEXT } from "./holes.ts";
import { has, type Options, valuesOf } from "./options.ts";
import type { Invocation, Use } from "./use.ts";

/** Reads a sed script command by command. Gives false where it meets something that it does not follow. */
function readSed(script: string, use: Use): boolean {
  let at = 0;
  const take = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = at;
    const found = pattern.exec(script)?.[0];
    at += found?.length ?? 0;
    return found;
  };
  /** Passes the text up to an unescaped delimiter. In a pattern, one within brackets does not count. */
  const pass = (delimiter: string | undefined, isPattern: boolean): boolean => {
    if (delimiter === undefined || /[\w\s\\[\]]/.test(delimiter)) return false;
    while (at < script.length && script[at] !== delimiter && script[at] !== "\n") {
      if (isPattern && script[at] === "[") {
        if (take(/\[\^?\]?(?:\[:\w+:\]|\[(?![:.=])|[^[\]\n])*\]/y) === undefined) return false;
      } else at += script[at] === "\\" ? 2 : 1;
    }
    return script[at++] === delimiter;
  };
  const address = (): boolean => {
    if (take(/[+~]?\d+(~\d+)?|\$/y) !== undefined || !/[/\\]/.test(script[at] ?? "")) return true;
    if (script[at] === "\\") at++;
    return pass(script[at++], true) && take(/[IM]*/y) !== undefined;
  };
  const file = (role: "read" | "write"): void => {
    use.files.push({ path: (take(/[^\n]*/y) as string).trimStart(), role });
  };

  while (take(/[\s;]*/y) !== undefined && at < script.length) {
    if (!address() || (take(/ *, */y) !== undefined && !address())) return false;
    take(/[ !]*/y);
    const command = script[at++] ?? "";
    if (command === "s" || command === "y") {
      const delimiter = script[at++];
      if (!pass(delimiter, command === "s") || !pass(delimiter, false)) return false;
      take(/[gpiImM\d ]*/y);
      if (take(/w/y)) file("write");
      else if (!/^[;}\n]?$/.test(script[at] ?? "")) return false;
    } else if (/[wW]/.test(command)) file("write");
    else if (/[rR]/.test(command)) file("read");
    else if (command === "#") take(/[^\n]*/y);
    else if (/[aic]/.test(command)) take(/(?:\\.|[^\n\\])*/sy);
    else if (/[:btT]/.test(command)) take(/ *\w*/y);
    else if (/[qQl]/.test(command)) take(/ *\d*/y);
    else if (!/[{}=dDgGhHnNpPxzF]/.test(command)) return false;
  }
  return true;
}

export function refineSed(use: Use, options: Options, { analysis }: Invocation): void {
  const inPlace = has(options, "-i -I --in-place");
  const scripts = valuesOf(options, "-e --expression");
  if (!has(options, "-e -f --expression --file")) {
    // On macOS, -i takes the next word as its suffix.
    const suffixed = inPlace && /^(\.\w+)?$/.test(options.operands[0] ?? "-") && options.operands.length > 2;
    scripts.push(options.operands[suffixed ? 1 : 0] ?? "");
    if (suffixed) use.files = use.files.filter(({ path }) => path !== options.operands[1]);
  }
  if (inPlace) {
    const [suffix = ""] = valuesOf(options, "-i -I --in-place");
    if (/[*/]/.test(suffix) || hasHole(suffix))
      analysis.unknown("the suffix of sed -i names another file", "file_write");
    const operands = new Set(options.operands);
    const files = use.files.filter(({ path }) => operands.has(path));
    for (const file of files) file.role = "write";
    if (suffix) use.files.push(...files.map((file) => ({ ...file, path: file.path + suffix })));
  }
  const script = scripts.join("\n").replace(/(^|[,;\n])\uFDD3(?=[,pq])/g, "$11");
  const known = use.files.length;
  const plain = !hasHole(script) && !options.flags.some(({ name }) => hasHole(name)) && readSed(script, use);
  if (!plain) analysis.unknown("its sed script may run a command");
  if (!plain || use.files.slice(known).some(({ role }) => role === "write")) use.kind = undefined;
  else if (use.files.length > known) use.kind &&= "read-only";
}

/** A longer program is no plain printing form, and counts as unknown. */
const MAX_AWK_PROGRAM = 4096;

/** Strings, comments, and regular expressions where a slash can be no division. */
const AWK_TEXT = /"(?:\\.|[^"\\\n])*"|#.*|(?<=(?:^|[(,~!&|{};=])[ \t]{0,8})\/(?:\\.|\[[^\]/\n]*\]|[^/\\[\n])+\//gm;

export function refineAwk(use: Use, options: Options, { analysis }: Invocation): void {
  use.files = use.files.filter(({ path }) => !/^[A-Za-z_]\w*=/.test(path));
  const given = has(options, "-f -e --file --source") ? valuesOf(options, "-e --source") : options.operands.slice(0, 1);
  if (given.join("").length > MAX_AWK_PROGRAM) given.splice(0, given.length, TEXT);
  const program = given.join("\n").replaceAll("\\\n", " ").replaceAll(NUMBER, "1");
  const stripped = program.replace(AWK_TEXT, TEXT);
  // After a slash that could be either, nothing says where a string begins.
  const code = /^[^/]*\/.*["#\uFDD0]/s.test(stripped) ? program : stripped;
  const unsure = code === program && stripped !== program;
  if (has(options, "-i --include")) for (const file of use.files) file.role = "write";

  const afterPrint = code.split(/\bprintf?\b/).slice(1);
  const redirects = afterPrint.some((rest) =>
    (unsure
      ? rest
      : (rest
          .replace(/\([^()]*\)/g, "")
          .replace(/(,|&&|\|\||[?:])\s+/g, "$1")
          .split(/[;}\n]/, 1)[0] as string)
    ).includes(">"),
  );
  if (hasHole(program) || /system|@|(?<!\|)\|(?!\|)/.test(code)) analysis.unknown("its awk program may run a command");
  else if (redirects) analysis.unknown("its awk program may write a file", "file_write");
  else if (/getline[^;}]*<|ARG[VC]|SYMTAB/.test(code))
    analysis.unknown("its awk program may read another file", "file_read");
  else if (!/ENVIRON|PROCINFO/.test(code)) return;
  use.kind = undefined;
}
