import { hasHole, mayBeAnyFlag, WORDS } from "./holes.ts";

/** What a deny rule must know of a program, or of `program subcommand`, to see through other spellings. */
interface Spelling {
  /** Flags that take the next word as their value. */
  values?: string;
  /** `a=b` reads the flag or subcommand `a` as `b`; `a=b,c` as both. */
  same?: string;
  /** No flag outside `values` takes one. */
  complete?: true;
  /** `-delete` is one flag, and no cluster of letters. */
  wholeFlags?: true;
  /** Its operands are files, in any order. */
  files?: true;
}

const FORCE = "--force=-f";
const RECURSIVE = `${FORCE} --recursive=-r -R=-r`;
const PACKAGES = "--global=-g i=install add=install in=install rm=uninstall remove=uninstall un=uninstall";

const SPELLINGS = new Map<string, Spelling>(
  Object.entries({
    rm: { same: `${RECURSIVE} --dir=-d`, files: true },
    cp: { same: `${RECURSIVE} --archive=-a,-r -a=-a,-r`, files: true },
    mv: { same: FORCE, files: true },
    ln: { same: `${FORCE} --symbolic=-s`, files: true },
    chmod: { same: "--recursive=-R 0777=777 a+rwx=777", files: true },
    chown: { same: "--recursive=-R", files: true },
    cat: { files: true },
    dd: { files: true },
    sed: { same: "--in-place=-i --expression=-e", values: "-e -f" },
    kill: { wholeFlags: true },
    find: { wholeFlags: true, files: true },
    curl: {
      same: "--request=-X --data=-d --output=-o --upload-file=-T --insecure=-k --form=-F --header=-H",
      values: "-X -d -o -T -F -H -u",
      files: true,
    },
    git: { values: "-C -c --git-dir --work-tree --namespace --config-env --attr-source", complete: true },
    "git push": { same: `${FORCE} --delete=-d --dry-run=-n --set-upstream=-u`, values: "-o --repo", complete: true },
    "git commit": {
      same: "--no-verify=-n --all=-a --message=-m --file=-F",
      values: "-m -F -C -c --author --date",
      complete: true,
    },
    "git add": { same: `${FORCE} --all=-A`, files: true },
    "git branch": { same: `${FORCE} --delete=-d --move=-m -D=-d,-f -M=-m,-f` },
    "git checkout": { same: FORCE },
    "git clean": { same: FORCE },
    "git rebase": { same: "--interactive=-i --exec=-x" },
    "git stash": { same: "--message=-m", values: "-m", complete: true },
    "git tag": { same: `${FORCE} --delete=-d`, values: "-m" },
    gh: { same: "--repo=-R", values: "-R" },
    "gh api": { same: "--method=-X --field=-F --raw-field=-f", values: "-X -F -f -H --jq -q" },
    npm: {
      same: `${PACKAGES} ${FORCE} r=uninstall t=test run-script=run x=exec pub=publish --workspace=-w`,
      values: "-w -C --prefix --registry --loglevel --userconfig --cache --tag --otp",
    },
    pnpm: { same: `${PACKAGES} --dir=-C --filter=-F`, values: "-C -F" },
    yarn: { values: "--cwd" },
    pip: { same: "--upgrade=-U", values: "--python --proxy --cache-dir --log" },
    cargo: { values: "-C -Z --config --color --manifest-path" },
    go: { values: "-C", wholeFlags: true },
    make: { same: "--directory=-C --file=-f", values: "-C -f", files: true },
    docker: { same: `${FORCE} --host=-H --context=-c`, values: "-H -c --config --log-level" },
    kubectl: {
      same: "--namespace=-n --all-namespaces=-A --filename=-f",
      values: "-n -f -s --context --kubeconfig --cluster --user --server --as",
    },
    helm: { same: "--namespace=-n delete=uninstall", values: "-n --kube-context --kubeconfig" },
    terraform: { wholeFlags: true },
    aws: { values: "--profile --region --output --endpoint-url" },
    gcloud: { values: "--project --account --configuration" },
  } satisfies Record<string, Spelling>),
);

export interface Operand {
  word: string;
  /** It follows a flag, and so may be that flag's value. */
  afterFlag: boolean;
}

/** A command with its spelling taken out. */
export interface Spelt {
  program: string;
  flags: Set<string>;
  /** Some flag is the subcommand's own, and no global option. */
  ownFlags: boolean;
  /** What flags were given as values. */
  values: string[];
  operands: Operand[];
  /** Some word could be any flag. */
  anyFlag: boolean;
  /** Its flags end with `--`. */
  dashes: boolean;
  /** From this operand on, their order means nothing. A subcommand keeps its place. */
  unorderedFrom: number;
}

/** The name that a program goes by, whatever its folder, its case or its version (`python3`, `python3.15t`, `rimraf@6`). */
export function programName(word: string): string {
  if (/^[a-z]*$/.test(word)) return word;
  const name = word.slice(word.lastIndexOf("/") + 1).toLowerCase();
  return /^(python|pypy|pip|perl|ruby|php|lua)[\d.]+t?$/.exec(name)?.[1] ?? /^([^@]+)@/.exec(name)?.[1] ?? name;
}

function readAs(row: Spelling | undefined, word: string): string[] {
  const pairs = row?.same?.split(" ") ?? [];
  // Many programs take the start of a long flag for the whole.
  const pair = pairs.find((entry) => entry.startsWith(/^--../.test(word) ? word : `${word}=`));
  return pair ? pair.slice(pair.indexOf("=") + 1).split(",") : [word];
}

/** `./build/` and `build` are one operand. */
function tidy(word: string): string {
  if (!word.includes("/") || word.includes("://")) return word;
  const names = word.split("/").filter((name) => name !== "" && name !== ".");
  return (word.startsWith("/") ? "/" : "") + names.join("/") || ".";
}

/** Adds a flag or a cluster of them. Says whether the next word is a value: surely, maybe or not. */
function addFlag(spelt: Spelt, row: Spelling | undefined, word: string): "value" | "maybe" | "no" {
  const takesValue = (flag: string): boolean => ` ${row?.values} `.includes(` ${flag} `);
  const add = (flag: string): boolean => {
    const meanings = readAs(row, flag);
    for (const meaning of meanings) spelt.flags.add(meaning);
    return meanings.some(takesValue);
  };
  // In a program that we do not know, a long run of letters is more likely a word than a cluster.
  if (word.startsWith("--") || row?.wholeFlags || (!row && !/^-\w{1,4}$/.test(word))) {
    const equals = word.indexOf("=");
    const name = equals < 0 ? word : word.slice(0, equals);
    const wantsValue = add(row?.wholeFlags ? name.replace(/^--/, "-") : name);
    if (equals >= 0) spelt.values.push(tidy(word.slice(equals + 1)));
    return equals >= 0 ? "no" : wantsValue ? "value" : "maybe";
  }
  if (word.includes("*")) return add(word) ? "value" : "maybe";
  for (let at = 1; at < word.length; at++) {
    if (!add(`-${word[at]}`)) continue;
    if (at === word.length - 1) return "value";
    spelt.values.push(tidy(word.slice(at + 1)));
    return "no";
  }
  return "maybe";
}

/** `-s kill`, `-n 9`, `-KILL` and `--signal=SIGKILL` are all `-9`. */
const withPlainSignal = (words: readonly string[]): string[] =>
  words
    .join("\0")
    .replace(/\0(-[sn]\0?|--signal[=\0]|-)(sig)?(kill|9)(?=\0|$)/gi, "\0-9")
    .split("\0");

/** Reads a command, or a rule's words, so that equal meanings compare equal. */
export function spell(words: readonly string[]): Spelt {
  const program = programName(words[0] ?? "");
  const helper = /^(git|docker)-(\w[\w-]*)$/.exec(program);
  if (helper) return spell([...helper.slice(1), ...words.slice(1)]);

  let row = SPELLINGS.get(program);
  const spelt: Spelt = {
    program,
    flags: new Set(),
    ownFlags: false,
    values: [],
    operands: [],
    anyFlag: false,
    dashes: false,
    unorderedFrom: row?.files ? 0 : Number.POSITIVE_INFINITY,
  };
  let next: ReturnType<typeof addFlag> = "no";
  for (const word of (/^(p?kill|killall)$/.test(program) ? withPlainSignal(words) : words).slice(1)) {
    if (next === "value" && !word.includes(WORDS)) {
      spelt.values.push(tidy(word));
      next = "no";
      continue;
    }
    if (!spelt.dashes && hasHole(word) && mayBeAnyFlag(word)) spelt.anyFlag = true;
    if (!spelt.dashes && word === "--") {
      spelt.dashes = true;
      next = "no";
    } else if (!spelt.dashes && word.length > 1 && word.startsWith("-") && !word.includes(WORDS)) {
      next = addFlag(spelt, row, word);
      spelt.ownFlags ||= spelt.operands.length > 0 || !row?.values;
    } else {
      const first = spelt.operands.length === 0;
      let operand = tidy(first ? (readAs(row, word)[0] as string) : word);
      if (row === SPELLINGS.get("git push") && spelt.operands.length > 1) {
        // A refspec can force and delete, and what counts is the branch that it changes.
        if (/^[+:]./.test(word)) spelt.flags.add(word.startsWith("+") ? "-f" : "-d");
        operand = word.replace(/^\+?([^:]*:)?(refs\/heads\/)?/, "");
      }
      spelt.operands.push({ word: operand, afterFlag: next !== "no" && !row?.complete });
      if (first) row = SPELLINGS.get(`${program} ${operand}`) ?? (row?.complete ? {} : row);
      if (first && row?.files) spelt.unorderedFrom = Math.min(spelt.unorderedFrom, 1);
      next = "no";
    }
  }
  return spelt;
}
