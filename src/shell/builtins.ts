import { resolve } from "node:path";
import { UNKNOWN } from "./analysis.ts";
import { checkArithmetic } from "./arithmetic.ts";
import { pathFrom } from "./files.ts";
import { setArguments } from "./functions.ts";
import { FILES, hasHole, mayBeAnyFlag, NAME, TEXT, WORDS } from "./holes.ts";
import { noteScript } from "./mentions.ts";
import { has, readOptions, valuesOf } from "./options.ts";
import { runInNewShell } from "./shells.ts";
import type { State } from "./state.ts";
import { runText } from "./statements.ts";
import { emptyUse, guessFiles, type Invocation, type Use } from "./use.ts";
import { cutAssignment, isHarmless, runsAsCommand } from "./variables.ts";

/** `change` is what it does to the shell, once its own access is noted. It gives the state after a failure. */
export type BuiltinUse = Use & { change?: () => State | undefined };
type Builtin = (invocation: Invocation, name: string) => BuiltinUse;

const inertIf = (inert: boolean, change?: () => void): BuiltinUse => ({
  ...emptyUse(inert ? "inert" : undefined),
  change: () => void change?.(),
});

const echo: Builtin = ({ analysis, words }) => {
  const line = (words[0] === "-n" ? words.slice(1) : words).join(" ");
  const plain = !line.startsWith("-") && !line.includes("\\") && !line.includes(FILES) && !mayBeAnyFlag(line);
  const output = words[0] === "-n" || line === NAME ? line : `${line}\n`;
  return { ...inertIf(!analysis.sawInherited), output: plain ? output : undefined };
};

const printf: Builtin = ({ analysis, words }) => {
  const [format = "", ...rest] = words;
  if (mayBeAnyFlag(format) || format.startsWith("-v") || /%[^a-zA-Z%]*[lhjztL]*n/.test(format.replaceAll("%%", ""))) {
    const name = format === "-v" && !rest[1]?.startsWith("-") ? (rest[0] ?? "") : TEXT;
    return inertIf(false, () => analysis.assign(name, { text: TEXT, inherited: analysis.sawInherited }));
  }
  const text = /^%s(\\n)?$/.test(format) && rest.length === 1 ? (rest[0] as string) : format.replaceAll("\\n", "\n");
  return { ...inertIf(!analysis.sawInherited), output: /^-|[%\\]/.test(text) || hasHole(text) ? undefined : text };
};

const test: Builtin = ({ analysis, words }) => {
  // `-v 'a[$(command)]'` runs the command.
  const evaluates = words.some(
    (word, at) =>
      word.includes(WORDS) ||
      (word.includes(FILES) && word === words[at + 1]) ||
      ((/^-[vR]$/.test(word) || mayBeAnyFlag(word)) && /[[\uFDD0-\uFDEF]/.test(words[at + 1] ?? "")),
  );
  if (evaluates) analysis.unknown("an unquoted or unknown word of test could be -v, which evaluates a subscript");
  // A malformed test prints its words.
  const shape = words.map((word) => (/^(-[a-z]|!|[!=]?=|\])$/.test(word) ? word : "x")).join(" ");
  return inertIf(!analysis.sawInherited || /^(! )?(-[a-su-z] x|x [!=]?= x|x)( \])?$/.test(shape));
};

/** The folders that `pushd` has left are kept like a variable, under a name that none can have. */
const STACK = "folder stack";

const cd: Builtin = ({ analysis, words, folder }, name) => {
  const { state, surroundings } = analysis;
  const [pushed = TEXT, ...below] = analysis.lookUp(STACK).text.split("\0");
  const [given = name === "cd" ? analysis.lookUp("HOME").text : name === "popd" ? pushed : TEXT, ...others] =
    words[0] === "--" ? words.slice(1) : words;
  const path = given === "-" ? analysis.lookUp("OLDPWD").text : given;
  const joined =
    others.length > 0 || /^[-+]/.test(path) || state.blind || (name === "popd" && words.length > 0)
      ? TEXT
      : pathFrom(folder, path);
  // Bash takes `..` off the text first, and tries the kernel's way only if that leads nowhere.
  const tidy = hasHole(joined) ? TEXT : resolve(joined);
  const sure =
    tidy !== TEXT && surroundings.canEnter(tidy) && surroundings.canEnter(joined) && !analysis.files.hasWritten(tidy);
  const folders = sure || tidy === TEXT || !/(^|\/)\.\.(\/|$)/.test(path) ? [tidy] : [tidy, joined];
  const change = (): State => {
    analysis.remember("OLDPWD", { text: folder, inherited: false });
    const stack = tidy === TEXT ? [TEXT] : name === "pushd" ? [folder, pushed, ...below.slice(0, 8)] : below;
    if (name !== "cd") analysis.remember(STACK, { text: stack.join("\0") || TEXT, inherited: false });
    const variables = new Map(analysis.state.variables);
    variables.delete("PWD");
    analysis.state = { ...analysis.state, folders, variables };
    return sure ? { ...state, dead: true } : state;
  };
  const files =
    name === "popd" ? [] : folders.map((target) => ({ path: target, role: "names", folder: true }) as const);
  return { ...emptyUse(analysis.sawInherited && tidy === TEXT ? undefined : "inert"), files, change };
};

const set: Builtin = ({ analysis, words }) => {
  const line = words.map((word) => `${word} `).join("");
  const inert = /^([-+]([euvxE]*o (pipefail|errexit|nounset|xtrace|errtrace)|[euvxE]+) )+$/.test(line);
  return inertIf(inert, () => {
    analysis.tracing ||= line.includes("x");
    if (inert) return;
    analysis.exported.add("*");
    setArguments(analysis, undefined, true);
    if (words.length > 0 && words[0] !== "--" && !/^[-+]a $/.test(line))
      analysis.state = { ...analysis.state, blind: true };
  });
};

const declare: Builtin = (invocation, name) => {
  const { analysis, words } = invocation;
  const { flags, operands, anyFlag } = readOptions("-aAfFgilnprtux", words, true);
  const letters = flags.map((flag) => flag.name).join("");
  const pairs = operands.map(cutAssignment);
  const exports = name === "export" || letters.includes("x");
  const inert = operands.length > 0 && name !== "readonly" && /^(-[ax])*$/.test(letters);
  return inertIf(inert && !(exports && pairs.some((pair) => !isHarmless(...pair))), () => {
    // A reference, an integer or an array evaluates what it is given.
    const listed = pairs.some(
      ([key, value]) => (/[aA]/.test(letters) || analysis.arrays.has(key)) && /^[(\uFDD0-\uFDD1]/.test(value),
    );
    if (anyFlag || listed || (name !== "export" && /[in]/.test(letters)))
      analysis.unknown(`${name} may evaluate what it is given`);
    if (/[fFp]/.test(letters)) return;
    const before = analysis.state;
    for (const [index, [key, text]] of pairs.entries()) {
      if (/[aA]/.test(letters)) analysis.arrays.add(key);
      const word = operands[index] as string;
      const known = word.startsWith(`${key}=`) && !analysis.arrays.has(key);
      const value = { text: known ? text : TEXT, inherited: analysis.sawInherited || !known };
      if (exports && runsAsCommand(key, text)) runInNewShell(invocation, text);
      if (exports) analysis.exported.add(key);
      // An export's own rule covers its variables.
      if (exports && /^[A-Za-z_]\w*$/.test(key))
        analysis.exportVariable(key, word === key ? analysis.lookUp(key) : value);
      else analysis.assign(key, value);
    }
    // Outside a function, `local` fails.
    if (name === "local" && analysis.calling.size === 0) analysis.state = analysis.join(before, analysis.state);
    if (name === "readonly" || /[lru]/.test(letters)) analysis.state = { ...analysis.state, blind: true };
  });
};

const read: Builtin = ({ analysis, words, input }, name) => {
  if (input === undefined) analysis.inputReaders++;
  const options = readOptions(name === "read" ? "-ers -adinNptu=" : "-t -dnOsuc= -C=!", words, true);
  const arrays = name === "read" ? valuesOf(options, "-a") : [options.operands[0] ?? "MAPFILE"];
  const names = [...arrays, ...options.operands];
  return inertIf(options.onlyReads && !analysis.sawInherited, () => {
    if (options.anyFlag || !options.onlyReads) analysis.unknown(`${name} may run a command`);
    for (const key of arrays) analysis.arrays.add(key);
    const wholeLine = name === "read" && /^(-r )?\w+$/.test(words.join(" "));
    const text = !wholeLine ? TEXT : input === NAME ? NAME : analysis.files.splitListing(input ?? "", "blanks");
    for (const key of names.length > 0 ? names : ["REPLY"])
      analysis.assign(key, { text, inherited: analysis.sawInherited });
  });
};

const unset: Builtin = ({ analysis, words }) =>
  inertIf(true, () => {
    const options = readOptions("-fnv", words, true);
    analysis.state = { ...analysis.state, functions: new Set() };
    if (!has(options, "-f")) for (const key of options.operands) analysis.assign(key, UNKNOWN);
  });

const leave: Builtin = ({ analysis, words }, name) =>
  inertIf(!analysis.sawInherited, () => {
    if (name !== "exit") for (const exits of analysis.exits) exits.push(analysis.state);
    else if (/^\d*$/.test(words.join(" "))) analysis.state = { ...analysis.state, dead: true };
  });

const source: Builtin = (invocation) => {
  const { analysis, words, input } = invocation;
  const [path = "", ...rest] = words[0] === "--" ? words.slice(1) : words;
  noteScript(invocation, [path, ...rest]);
  const change = (): undefined => {
    if (hasHole(path) || path.startsWith("/dev/")) runText(analysis, (path === "/dev/stdin" && input) || TEXT);
    analysis.state = { ...analysis.state, variables: new Map(), forgot: true };
  };
  return { ...emptyUse(), files: [{ path, role: "read" }, ...guessFiles(rest)], change };
};

const evaluate: Builtin = ({ analysis, words }) => ({
  ...emptyUse("inert"),
  change() {
    // A failed expansion ends the text, and not the line.
    const before = analysis.state;
    const { failed = analysis.state } = runText(analysis, (words[0] === "--" ? words.slice(1) : words).join(" "));
    if (analysis.aborts.length > 0)
      analysis.state = analysis.join(before, analysis.state, ...analysis.aborts.slice(-1));
    return analysis.join(before, failed, analysis.state);
  },
});

const trap: Builtin = ({ analysis, words }) =>
  inertIf(false, () => {
    const [script = "-", ...signals] = words[0] === "--" ? words.slice(1) : words;
    if (script.startsWith("-")) return;
    analysis.subshell(() => {
      // It runs later, wherever the shell then is.
      analysis.state = { ...analysis.state, folders: [TEXT], blind: true };
      runText(analysis, script);
    });
    if (signals.some((signal) => !/^(EXIT|0|INT|TERM|HUP)$/.test(signal)))
      analysis.state = { ...analysis.state, folders: [TEXT], blind: true };
  });

const renames: Builtin = ({ analysis, words }, name) =>
  inertIf(false, () => {
    if (words.some((word) => word !== "-r")) analysis.unknown(`${name} can change what a later command means`);
  });

const nothing: Builtin = () => inertIf(true);

/** These also exist as programs, which a wrapper such as `xargs` starts. */
export const ALSO_PROGRAMS = /^(echo|printf|test|\[|true|false|pwd)$/;

export const BUILTINS = new Map<string, Builtin>(
  Object.entries({
    ":": nothing,
    true: nothing,
    false: nothing,
    echo,
    printf,
    test,
    "[": test,
    pwd: ({ words, folder }) => ({
      ...emptyUse("inert"),
      output: words.length === 0 && !folder.includes("..") ? `${folder}\n` : undefined,
    }),
    cd,
    pushd: cd,
    popd: cd,
    set,
    shopt: ({ analysis }) =>
      inertIf(false, () => {
        analysis.state = { ...analysis.state, blind: true };
      }),
    shift: ({ analysis }) =>
      inertIf(!analysis.sawInherited, () => setArguments(analysis, undefined, analysis.lookUp("@").inherited)),
    export: declare,
    declare,
    typeset: declare,
    local: declare,
    readonly: declare,
    unset,
    read,
    mapfile: read,
    readarray: read,
    getopts: ({ analysis, words }) => inertIf(false, () => analysis.assign(words[1] ?? "", UNKNOWN)),
    let: ({ analysis, words }) => inertIf(true, () => checkArithmetic(analysis, words.join(","))),
    wait: ({ analysis, words }) =>
      inertIf(true, () => {
        if (words.some((word) => /^-.*p/.test(word) || mayBeAnyFlag(word))) analysis.unknown("wait -p sets a variable");
      }),
    exit: leave,
    return: leave,
    break: leave,
    continue: leave,
    exec: ({ words }) => inertIf(words.length === 0),
    command: ({ analysis, words }) =>
      emptyUse(/^-p?[vV]$/.test(words[0] ?? "") && !analysis.sawInherited ? "read-only" : undefined),
    source,
    ".": source,
    eval: evaluate,
    trap,
    alias: renames,
    dirs: ({ analysis }) => inertIf(true, () => analysis.remember(STACK, UNKNOWN)),
    hash: renames,
    enable: renames,
    fc: renames,
    compgen: renames,
    jobs: ({ analysis, words }) =>
      inertIf(false, () => {
        if (words.some((word) => /^-.*x/.test(word) || mayBeAnyFlag(word))) analysis.unknown("jobs -x runs a command");
      }),
  } satisfies Record<string, Builtin>),
);
