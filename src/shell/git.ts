import type { Tree } from "./effects.ts";
import { pathFrom } from "./files.ts";
import { FILES, hasHole, knownParts, NAME, TEXT, WORDS } from "./holes.ts";
import { has, type Options, readOptions, valuesOf } from "./options.ts";
import { emptyUse, guessFiles, type Invocation, type Program, type Use, useOf } from "./use.ts";

const DIFF = `-abcmpRrstuwzDW -UMCBl? -SGI= -O=read --patch --raw --stat --shortstat --numstat --dirstat --summary --compact-summary
  --name-only --name-status --unified --color --color-words --color-moved --word-diff --word-diff-regex= --check --cached
  --staged --merge-base --minimal --patience --histogram --diff-algorithm= --diff-filter= --diff-merges= --find-renames
  --find-copies --function-context --ignore-all-space --ignore-space-change --ignore-space-at-eol --ignore-blank-lines
  --ignore-cr-at-eol --ignore-submodules --submodule --relative --binary --text --full-index --abbrev --exit-code --quiet --cc
  --root --stat-width= --pickaxe-all --pickaxe-regex --src-prefix= --dst-prefix= --output=write --ext-diff! --textconv!
  --no-index --no-*`;
const HISTORY = `${DIFF} -giEFPq -nL= --oneline --graph --all --branches --tags --remotes --decorate --source --format --pretty
  --date= --abbrev-commit --max-count= --skip= --since= --after= --until= --before= --author= --committer= --grep= --all-match
  --invert-grep --regexp-ignore-case --extended-regexp --fixed-strings --merges --first-parent --ancestry-path --follow
  --full-history --full-diff --reverse --topo-order --date-order --left-right --left-only --right-only --cherry --cherry-pick
  --cherry-mark --boundary --parents --children --not --count --objects --walk-reflogs --reflog --simplify-by-decoration
  --relative-date --notes --exclude= --min-parents --max-parents --merge`;
const REFS =
  "--contains --merged --no-contains --no-merged --points-at= --sort= --format= --color --column --ignore-case --no-color";

/** An operand is a revision, `revision:path`, or a path. */
function addRevisions(use: Use, { operands, dashes }: Options, { analysis, folder }: Invocation, first = 0): void {
  for (const [index, word] of operands.entries()) {
    const isPath = dashes !== undefined && index >= dashes;
    // The rest are pathspecs that leave files out, and searches of commit messages.
    if (index < first || /^:[!^(]/.test(word) || (word.startsWith(":/") && !isPath)) continue;
    const colon =
      isPath && !word.startsWith(":")
        ? -1
        : word.replace(/\{[^{}]*\}|^:\d/g, (part) => "_".repeat(part.length)).indexOf(":");
    const path = word.slice(colon + 1).replace(/^\//, colon < 0 ? "/" : "");
    if (colon >= 0) {
      const base = /^\.\.?\//.test(path) || hasHole(folder) ? folder : analysis.surroundings.repository(folder).root;
      if (path !== "") use.files.push({ path: `${base}/${path}`, role: "read" });
    } else if (isPath || word.includes(TEXT) || word.includes(WORDS) || word.includes(FILES)) {
      use.files.push({ path, role: "read" });
    } else use.files.push({ path: knownParts(path).join(""), role: "read", only: "existing" });
  }
}

function reads(flags: string, more?: Program["refine"]): Program {
  const refine: Program["refine"] = (use, options, invocation) => {
    addRevisions(use, options, invocation);
    more?.(use, options, invocation);
  };
  return { does: "reads", flags, operands: "revision", refine };
}

/** It only reads while its operands, joined by blanks, match. */
function readsIf(flags: string, operands: RegExp, listing = ""): Program {
  const refine: Program["refine"] = (use, options) => {
    if (!has(options, listing) && !operands.test(options.operands.join(" "))) use.kind = undefined;
    if (!use.kind) use.files.push(...guessFiles(options.operands));
    if (use.kind && has(options, "--show-current") && options.flags.length === 1) use.output = NAME;
  };
  return { does: "reads", flags: `${flags} --edit!`, operands: "text", refine };
}

/** Its operands are written where they are paths, and not branches. */
function writes(flags: string, only?: "existing"): Program {
  const refine: Program["refine"] = (use, options) => {
    const role =
      has(options, "--cached --staged -S -n --dry-run") && !has(options, "--worktree -W") ? "names" : "write";
    const skipsIgnored = !has(options, "-x -X");
    const below = (name: string): Tree | undefined =>
      role === "write" ? { include: [name], skipsIgnored, excludeFolders: [".git"] } : undefined;
    for (const [index, path] of options.operands.entries()) {
      const sure = !only || (options.dashes !== undefined && index >= options.dashes);
      if (!sure && (hasHole(path) || has(options, "-b -B"))) continue;
      use.files.push({ path, role, only: sure ? undefined : only, tree: below("*") });
      // Git expands a star itself, and lets it match slashes.
      const star = path.search(/[*?]/);
      if (star < 0) continue;
      const ending = /\.\w{1,16}$/.exec(path)?.[0] ?? "";
      use.files.push({ path: `${path.slice(0, path.lastIndexOf("/", star) + 1)}.`, role, tree: below(`*${ending}`) });
    }
  };
  return { does: "changes", flags: `${flags} --pathspec-from-file=list`, operands: "text", refine };
}

const printsHashes: Program["refine"] = (use, options, { words }) => {
  const plain = words.every((word) =>
    /^(--(format|pretty)=(format:)?%[hH]|--(all|reverse|no-merges|merges|first-parent)|-n?\d*|[^-].*)$/.test(word),
  );
  if (plain && has(options, "--format --pretty")) use.output = NAME;
  for (const range of valuesOf(options, "-L"))
    use.files.push({ path: range.slice(range.lastIndexOf(":") + 1), role: "read" });
};

const names = (flags: string): Program => ({ does: "reads", flags, operands: "names" });
const runs = (flags: string): Program => ({ does: "changes", flags, operands: "guess" });
const TRANSPORT = runs("--upload-pack=run --receive-pack=run --exec=run -o= -b=");

const SUBCOMMANDS = new Map<string, Program>(
  Object.entries({
    log: reads(HISTORY, printsHashes),
    show: reads(HISTORY),
    whatchanged: reads(HISTORY),
    shortlog: reads(`${HISTORY} -nse --summary --numbered --email`),
    "rev-list": reads(HISTORY, (use, { flags }) => {
      if (flags.every(({ name }) => /^(-n|--(max-count|count|all|reverse|first-parent))$/.test(name)))
        use.output = NAME;
    }),
    diff: reads(HISTORY, (use, options) => {
      if (has(options, "--no-index")) for (const file of use.files) file.tree = {};
    }),
    "diff-tree": reads(HISTORY),
    "diff-index": reads(DIFF),
    "diff-files": reads(DIFF),
    "range-diff": reads(DIFF),
    blame: reads(
      "-bceflnpstw -MC? -L= --porcelain --line-porcelain --date= --since= --show-email --root --contents=read",
    ),
    "cat-file": reads("-ptse"),
    grep: {
      does: "reads",
      flags: `-aciIhHlLnoqvwEFGPWpz -eABCm= -f=read -O=run --open-files-in-pager=run --cached --untracked --line-number --count
        --ignore-case --name-only --files-with-matches --word-regexp --extended-regexp --fixed-strings --perl-regexp --heading
        --break --color --no-color --and --or --not --all-match --full-name --max-depth= --context= --no-index!`,
      operands: "text revision",
      refine(use, options, invocation) {
        const first = has(options, "-e -f") ? 0 : 1;
        addRevisions(use, options, invocation, first);
        const paths = options.dashes === undefined ? [] : options.operands.slice(Math.max(first, options.dashes));
        const globs = paths.length > 0 && paths.every((path) => /^\*\.\w+$/.test(path));
        const tree = { skipsIgnored: !has(options, "--no-index"), include: globs ? paths : undefined };
        for (const file of use.files) file.tree = tree;
        const { analysis, folder } = invocation;
        const narrowed = options.operands
          .slice(first)
          .some((path) => analysis.surroundings.canEnter(pathFrom(folder, path)));
        if (paths.some((path) => /[*?[:]/.test(path)) || (paths.length === 0 && !narrowed))
          use.files.push({ path: ".", role: "read", tree });
      },
    },
    status: names(
      "-sbvz -u? --short --branch --long --porcelain --untracked-files --ignored --show-stash --verbose --no-*",
    ),
    "ls-files": names(
      "-cdmoiskutvz -x= --cached --deleted --modified --others --ignored --stage --unmerged --exclude-standard --exclude= --error-unmatch --full-name --directory --eol",
    ),
    "ls-tree": names(
      "-dlrtz --name-only --name-status --long --full-tree --full-name --abbrev --object-only --format=",
    ),
    "check-ignore": readsIf("-vqn --verbose --quiet --no-index --non-matching", /^/),
    "check-attr": names("-a --all --cached"),
    "rev-parse": {
      ...names(`-q --short --abbrev-ref --verify --quiet --symbolic --symbolic-full-name --show-toplevel --show-prefix --show-cdup --git-dir
        --git-common-dir --absolute-git-dir --git-path= --is-inside-work-tree --is-bare-repository --is-shallow-repository
        --path-format --all --branches --tags`),
      operands: "text",
      refine(use, _, { analysis, words, folder }) {
        const line = words.join(" ");
        if (line === "--show-toplevel" && !hasHole(folder)) use.output = analysis.surroundings.repository(folder).root;
        else if (/^(--(short|abbrev-ref|verify) )*(HEAD[~^\d]*|main|master|origin\/\w+)$/.test(line)) use.output = NAME;
      },
    },
    "merge-base": reads("-a --all --is-ancestor --fork-point --octopus --independent", (use) => {
      use.output = NAME;
    }),
    describe: readsIf(
      "--tags --all --always --long --dirty --abbrev --contains --exact-match --match= --first-parent",
      /^/,
    ),
    "name-rev": readsIf("--name-only --tags --always", /^/),
    cherry: readsIf("-v", /^/),
    "show-ref": readsIf("-dqs --heads --tags --head --verify --quiet --hash --abbrev", /^/),
    "for-each-ref": readsIf(`${REFS} --count=`, /^/),
    "count-objects": readsIf("-vH", /^/),
    version: readsIf("", /^/),
    branch: readsIf(
      `${REFS} -alrvi --all --list --remotes --verbose --show-current --abbrev`,
      /^$/,
      "-l --list --contains --merged --no-contains --no-merged",
    ),
    tag: readsIf(`${REFS} -l -n? --list`, /^$/, "-l -n --list --contains --merged --no-contains --no-merged"),
    remote: readsIf("-v --verbose --push --all", /^(get-url \S+|show)?$/),
    submodule: readsIf("--cached --recursive", /^(status( |$)|$)/),
    notes: readsIf("--ref=", /^((list|show)( |$)|$)/),
    "show-branch": readsIf("-ar --all --remotes --list --current", /^/),
    worktree: readsIf("-v --porcelain", /^list$/),
    "symbolic-ref": readsIf("-q --short --quiet", /^[^ \uFDD1\uFDD2]+$/),
    config: readsIf(
      "-lz --list --get --get-all --get-regexp --local --global --show-origin --show-scope --bool --int --name-only -f=write --file=write",
      /^((get )?[\w-]+\.\S+|list)$/,
      "-l --list --get --get-all --get-regexp",
    ),
    "stash list": reads(HISTORY),
    "stash show": reads(HISTORY),
    reflog: readsIf(HISTORY, /^(show( |$)|(?!(expire|delete|drop|write)( |$))[^\uFDD0-\uFDEF]*$)/),

    add: { does: "changes", flags: "--pathspec-from-file=list", operands: "read" },
    commit: {
      does: "changes",
      flags: "-mCc= -Ft=read --message= --file=read --template=read --author= --date= --trailer=",
      operands: "guess",
    },
    checkout: writes("-bB=", "existing"),
    restore: writes("-SW -s= --source= --staged --worktree"),
    rm: writes("-n --cached --dry-run"),
    mv: writes("-n --dry-run"),
    clean: writes("-nxX -e= --dry-run --exclude="),
    stash: runs("-m= --message="),
    rebase: runs("-x=run --exec=run"),
    difftool: runs("-x=run --extcmd=run"),
    "filter-branch": runs("--tree-filter=run --index-filter=run --env-filter=run --msg-filter=run --commit-filter=run"),
    archive: runs("-o=write --output=write --exec=run"),
    clone: runs("-u=run --upload-pack=run -b="),
    fetch: TRANSPORT,
    pull: TRANSPORT,
    push: TRANSPORT,
    "ls-remote": TRANSPORT,
  } satisfies Record<string, Program>),
);

const GLOBAL = `-P -C=folder -c= --no-pager --no-optional-locks --literal-pathspecs --version -p! --paginate! --bare!
  --git-dir=names! --work-tree=names! --namespace=! --config-env=! --exec-path! --attr-source=!`;
const HARMLESS_SETTING =
  /^(color\.\w+=\w+|core\.quotepath=\w+|core\.pager=(cat)?|advice\.\w+=\w+|log\.showsignature=false)$/i;
const COMMAND_SETTING =
  /^(alias\..*|include.*|core\.(pager|editor|sshcommand|fsmonitor|askpass|hookspath)|.*\.(editor|external|cmd|command|helper|program|textconv|clean|smudge)|pager\..*)$/i;

export function gitUse(invocation: Invocation): Use {
  const { analysis, words } = invocation;
  const global = readOptions(GLOBAL, words, true);
  const [name = "", ...rest] = global.operands;
  const folder = valuesOf(global, "-C").reduce(pathFrom, invocation.folder);
  const program = SUBCOMMANDS.get(`${name} ${rest[0]}`) ?? SUBCOMMANDS.get(name);
  const use = program
    ? useOf(program, { ...invocation, words: rest, folder })
    : { ...emptyUse(), files: guessFiles(rest) };
  use.folder = folder;
  if (words.length === 1 && words[0] === "--version") use.kind = "read-only";
  if (name === "submodule" && rest.includes("foreach")) {
    use.scripts.push(
      rest
        .slice(rest.indexOf("foreach") + 1)
        .join(" ")
        .replace(/^(--\w+ )+/, ""),
    );
  }
  const stored =
    name === "config" && !use.kind ? rest.slice(0, -1).find((word) => COMMAND_SETTING.test(word)) : undefined;
  if (stored !== undefined) analysis.unknown(`the setting ${stored.slice(0, 40)} can name a command`);
  if (name === "bisect" && rest[0] === "run") use.commands.push({ words: rest.slice(1), folder });

  const settings = valuesOf(global, "-c --config-env").filter((setting) => !HARMLESS_SETTING.test(setting));
  for (const setting of settings) {
    const key = setting.split("=", 1)[0] as string;
    if (hasHole(key) || COMMAND_SETTING.test(key)) analysis.unknown(`git -c ${key.slice(0, 40)} can name a command`);
  }
  for (const path of valuesOf(global, "--git-dir --work-tree")) use.files.push({ path, role: "names" });
  const harmless = global.onlyReads && !global.anyFlag && settings.length === 0;
  if (harmless) use.globalOptions = words.length - global.operands.length;
  if (!harmless || (use.kind && !hasHole(folder) && analysis.surroundings.repository(folder).planted))
    use.kind = undefined;
  // Git shows the repository that it runs in, whatever its operands.
  if (use.kind && (hasHole(folder) || !analysis.surroundings.inWorkspace(folder)))
    use.files.push({ path: ".", role: "read" });
  return use;
}
