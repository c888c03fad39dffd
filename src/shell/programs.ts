import { basename, dirname } from "node:path";
import {
  oddFlags,
  printsPart,
  refineCopy,
  refineDd,
  refineGrep,
  refineJq,
  refineRipgrep,
  refineTar,
  writesLast,
} from "./refine.ts";
import { refineAwk, refineSed } from "./sed-awk.ts";
import type { Program } from "./use.ts";

const text = (does: Program["does"], flags = ""): Program => ({ does, flags, operands: "text" });
const CHECKSUM: Program = { does: "filter", flags: "-btqrz -a= --binary --text --tag --zero --algorithm=" };
const HEAD_OR_TAIL = "-qvz -nc= --lines= --bytes= --quiet --silent --verbose";
const COPYING = `-abdfHiLlnPpRrsTuvx -S= -t=write --target-directory=write --no-target-directory --archive --force
  --recursive --link --symbolic --symbolic-link --dereference --no-clobber --preserve --update --verbose --suffix=`;

const GREP: Program = {
  does: "filter",
  flags: `-EFGPiyvwxcLloqsbHhnTZzaIrRU0123456789 -emABCD= -d= -f=read --regexp= --file=read --max-count= --after-context=
    --before-context= --context --include= --exclude= --exclude-dir= --exclude-from=read --directories= --label=
    --binary-files= --group-separator= --color --colour --extended-regexp --fixed-strings --basic-regexp --perl-regexp
    --ignore-case --invert-match --word-regexp --line-regexp --count --files-with-matches --files-without-match
    --only-matching --quiet --silent --byte-offset --with-filename --line-number --null --null-data --text --recursive
    --dereference-recursive --line-buffered --no-*`,
  operands: "text read",
  unless: "-e -f --regexp --file",
  recursive: "-r -R -d --recursive --dereference-recursive --directories",
  here: true,
  prints: "lines",
  refine: refineGrep,
};

const PERMISSIONS: Program = {
  does: "changes",
  flags: "-Rcfhv --recursive --reference=names",
  operands: "text write",
  // A mode such as -x reads as a flag.
  unless: "-r -w -x -X -s -t --reference",
  recursive: "-R --recursive",
};

const EDITOR: Program = { does: "changes", flags: "-cp= --cmd=", operands: "write" };

const AWK: Program = {
  does: "filter",
  flags: "-Fv= -f=read! -e=! -i=! --field-separator= --assign= --file=read! --source=! --include=!",
  operands: "text read",
  unless: "-f -e --file --source",
  refine: refineAwk,
};

/** What is known of programs, one row each (see `Program`). Anything else is unknown, and needs a rule of its own. */
export const PROGRAMS = new Map<string, Program>(
  Object.entries({
    sleep: text("inert"),
    yes: text("inert"),
    numfmt: text("inert", "-d= --to= --from= --field= --padding= --suffix= --format="),
    seq: { ...text("inert", "-w -sf="), prints: "number" },
    basename: { ...text("inert", "-az -s="), refine: printsPart(basename) },
    dirname: { ...text("inert", "-z"), refine: printsPart(dirname) },
    // With a command after it, xargs is a wrapper.
    xargs: text("inert", "-0r -nL="),
    expr: text("inert"),
    factor: text("inert"),
    tr: text("inert", "-cCdst --delete --squeeze-repeats --complement"),

    cat: {
      does: "filter",
      flags: "-AbeEnstTuv --number --show-all --squeeze-blank",
      prints: "input",
    },
    head: { does: "filter", flags: HEAD_OR_TAIL, prints: "lines" },
    tail: { does: "filter", flags: `${HEAD_OR_TAIL} -fFr -s= --follow --retry --pid=`, prints: "lines" },
    wc: {
      does: "filter",
      flags: "-clmwL --bytes --chars --lines --words --max-line-length --files0-from=list",
      prints: "number",
    },
    cut: {
      does: "filter",
      flags: "-nsz -bcdf= --bytes= --characters= --delimiter= --fields= --complement --output-delimiter=",
    },
    sort: {
      does: "filter",
      flags: `-bdfgiMhnRrVcCmsuz -ktS= -o=write -T=write --key= --field-separator= --output=write --reverse --unique
        --numeric-sort --human-numeric-sort --version-sort --ignore-case --stable --check --parallel= --compress-program=run
        --files0-from=list --random-source=read --temporary-directory=write`,
      prints: "lines",
    },
    uniq: {
      does: "filter",
      flags: "-cdDiuz -fsw= --count --repeated --unique --ignore-case",
      operands: "read write",
      prints: "lines",
    },
    tee: {
      does: "filter",
      flags: "-aip --append",
      operands: "write",
      // Its files need cover just as a redirect's do.
      refine: (use, { onlyReads }) => {
        if (onlyReads) use.kind = "inert";
      },
    },
    tac: { does: "filter", flags: "-br -s=" },
    pr: { does: "filter", flags: "-dmtT -hlow= -n?" },
    sum: { does: "filter", flags: "-rs" },
    tsort: { does: "filter" },
    rev: { does: "filter" },
    nl: { does: "filter", flags: "-p -bdfhilnsvw=" },
    paste: { does: "filter", flags: "-sz -d=" },
    column: { does: "filter", flags: "-tnxe -scoN=" },
    fold: { does: "filter", flags: "-bs -w=" },
    fmt: { does: "filter", flags: "-csu -wp=" },
    expand: { does: "filter", flags: "-i -t=" },
    unexpand: { does: "filter", flags: "-a -t=" },
    shuf: { does: "filter", flags: "-rz -ni= -o=write --output=write --random-source=read" },
    comm: { does: "filter", flags: "-123iz" },
    join: { does: "filter", flags: "-iz -12aejotv=" },
    od: { does: "filter", flags: "-abcdfilosvx -AjNt= -w?" },
    xxd: { does: "filter", flags: "-abeEipru -cglos=", operands: "read write", refine: oddFlags(/^-[a-z-]{2}/) },
    hexdump: { does: "filter", flags: "-bcCdovx -ens= -f=read" },
    strings: { does: "filter", flags: "-afo -net=" },
    base64: { does: "filter", flags: "-dDi -wb= -o=write --decode --wrap= --output=write" },
    base32: { does: "filter", flags: "-di -w= --decode --wrap=" },
    cksum: CHECKSUM,
    md5: CHECKSUM,
    md5sum: CHECKSUM,
    b2sum: CHECKSUM,
    shasum: CHECKSUM,
    sha1sum: CHECKSUM,
    sha224sum: CHECKSUM,
    sha256sum: CHECKSUM,
    sha384sum: CHECKSUM,
    sha512sum: CHECKSUM,
    zcat: { does: "filter", flags: "-f" },
    grep: GREP,
    egrep: GREP,
    fgrep: GREP,
    rg: {
      does: "filter",
      flags: `-aFiSsvwxclLnNoqpHIUPu0b. -eABCmMgtTrjdE= -f=read -z! --regexp= --file=read --glob= --iglob= --type= --type-not=
        --after-context= --before-context= --context= --max-count= --max-columns= --max-depth= --max-filesize= --replace=
        --threads= --encoding= --sort= --sortr= --color= --colors= --ignore-file=read --pre=run --hostname-bin=run
        --fixed-strings --ignore-case --smart-case --case-sensitive --invert-match --word-regexp --line-regexp --count
        --count-matches --files --files-with-matches --files-without-match --follow --hidden --unrestricted --line-number
        --only-matching --quiet --pretty --heading --with-filename --multiline --multiline-dotall --pcre2 --json --null
        --column --vimgrep --stats --text --trim --passthru --type-list --line-buffered --no-*
        --no-heading --no-filename --no-line-number --no-messages`,
      operands: "text read",
      unless: "-e -f --regexp --file --files",
      recursive: "always",
      here: true,
      refine: refineRipgrep,
    },
    sed: {
      does: "filter",
      flags: `-nErsuz -e= -f=read! -iI?! --quiet --silent --regexp-extended --separate --null-data --posix --expression=
        --file=read! --in-place!`,
      operands: "text read",
      unless: "-e -f --expression --file",
      refine: refineSed,
    },
    awk: AWK,
    gawk: AWK,
    mawk: AWK,
    jq: {
      does: "filter",
      flags: `-acCejMnrRsS -f! --arg== --argjson== --slurpfile==read --rawfile==read --indent= --from-file! --tab --seq --stream
        --raw-output --raw-input --join-output --compact-output --null-input --slurp --sort-keys --exit-status
        --color-output --monochrome-output --ascii-output --unbuffered`,
      operands: "text read",
      unless: "-f --from-file",
      refine: refineJq,
    },

    ls: {
      does: "reads",
      flags: `-1aAbBcCdefFgGhHiklLmnNoOpqQrRsStTuUvxX@ -Iw= --all --almost-all --color --classify --directory --full-time
        --group-directories-first --human-readable --inode --recursive --reverse --size --sort= --time= --time-style= --ignore=`,
      operands: "names",
      here: true,
    },
    tree: {
      does: "reads",
      flags:
        "-adfFghipqsuCDJnrtvx -LIP= -o=write --dirsfirst --gitignore --noreport --prune --du --charset= --filelimit=",
      refine: oddFlags(/^-\w*[oR]/),
      operands: "names",
      here: true,
    },
    du: {
      does: "reads",
      flags:
        "-abchkmsx -dBt= --all --apparent-size --human-readable --summarize --total --max-depth= --exclude= --files0-from=list",
      operands: "names",
      here: true,
    },
    stat: { does: "reads", flags: "-Lftx -c= --format= --printf= --dereference --terse", operands: "names" },
    realpath: { does: "reads", flags: "-emqsPL --relative-to=names", operands: "names" },
    readlink: { does: "reads", flags: "-efmn", operands: "names" },
    file: { does: "reads", flags: "-bhiILk -f=list -C! --brief --mime --mime-type --mime-encoding --files-from=list" },
    cmp: { does: "reads", flags: "-bls -in= --silent --quiet" },
    diff: {
      does: "reads",
      flags: `-abBcdeEiNpqrstTuwyZ -CUWIxL= -X=read --unified --context --brief --recursive --new-file --color --side-by-side
        --ignore-all-space --ignore-space-change --ignore-blank-lines --ignore-case --strip-trailing-cr --exclude= --label=
        --suppress-common-lines --width= --from-file=list --to-file=list`,
      // Even without -r it compares the files of two folders.
      recursive: "always",
      refine: (use) => {
        for (const { tree } of use.files) if (tree) tree.follows = "folders";
      },
    },
    date: {
      does: "reads",
      flags: "-uRj -I? -dv= -r=names -f=read -s=! --utc --date= --iso-8601 --rfc-3339= --set=! --file=read",
      operands: "text",
      // An operand that is no format sets the clock.
      refine: (use, { operands }) => {
        if (operands.some((word) => !word.startsWith("+"))) use.kind = undefined;
      },
    },
    arch: { ...text("reads"), refine: oddFlags(/^/) },
    hostname: { ...text("reads", "-fs"), refine: oddFlags(/^[^-]/) },
    groups: text("reads"),
    uptime: text("reads"),
    df: text("reads", "-ahHiklPT"),
    id: text("reads", "-gGnru"),
    nproc: text("reads", "--all"),
    type: text("reads", "-afptP"),
    uname: text("reads", "-amnoprsv"),
    which: text("reads", "-as"),
    whoami: text("reads"),
    logname: text("reads"),
    tty: text("reads", "-s"),
    getconf: text("reads"),

    mkdir: {
      does: "changes",
      flags: "-pv -m= --parents --mode=",
      operands: "write",
      refine: (use) => {
        for (const file of use.files) file.folder = true;
      },
    },
    rmdir: { does: "changes", flags: "-pv", operands: "write" },
    touch: { does: "changes", flags: "-achm -dt= -r=names --date= --reference=names", operands: "write" },
    rm: { does: "changes", flags: "-dfiIrRv --recursive --force", operands: "write", recursive: "-r -R --recursive" },
    unlink: { does: "changes", operands: "write" },
    shred: { does: "changes", flags: "-fuvxz -ns=", operands: "write" },
    truncate: { does: "changes", flags: "-co -s= -r=names --size=", operands: "write" },
    chmod: PERMISSIONS,
    chown: PERMISSIONS,
    chgrp: PERMISSIONS,
    cp: { does: "changes", flags: COPYING, operands: "text", refine: refineCopy("copy") },
    mv: { does: "changes", flags: COPYING, operands: "text", refine: refineCopy("move") },
    ln: { does: "changes", flags: COPYING, operands: "text", refine: refineCopy("link") },
    install: { does: "changes", flags: `${COPYING} -cD -mog=`, operands: "text", refine: refineCopy("copy") },
    split: { does: "changes", flags: "-abCln= --filter=run", operands: "read write" },
    dd: { does: "changes", operands: "text", refine: refineDd },
    less: { does: "changes", flags: "-oO=write" },
    more: { does: "changes" },
    ed: EDITOR,
    ex: EDITOR,
    vi: EDITOR,
    vim: EDITOR,
    nano: EDITOR,
    sponge: EDITOR,
    patch: {
      does: "changes",
      flags: "-pF= -i=read -or=write -d=guess --input=read --output=write",
      operands: "write read",
    },
    curl: {
      does: "changes",
      flags: `-AemruUxX= -bdEFHKw=guess -T=read -cDo=write --upload-file=read --output=write --output-dir=write
        --dump-header=write --cookie-jar=write`,
      operands: "guess",
    },
    wget: {
      does: "changes",
      flags: "-etTUw= -i=read -aoOP=write --output-document=write --output-file=write --directory-prefix=write",
      operands: "guess",
    },
    gzip: { does: "changes", flags: "-cdfkqrv -S=", operands: "write", recursive: "-r" },
    gunzip: { does: "changes", flags: "-cfkqrv -S=", operands: "write", recursive: "-r" },
    tar: {
      does: "changes",
      flags: "-I=run --to-command=run --use-compress-program=run",
      operands: "guess",
      recursive: "always",
      refine: refineTar,
    },
    zip: { does: "changes", flags: "-rq", operands: "write guess", recursive: "-r" },
    rsync: { does: "changes", flags: "-e=run --rsh=run", operands: "guess", recursive: "always", refine: writesLast },
    scp: { does: "changes", flags: "-r -Poi=", operands: "guess", recursive: "-r", refine: writesLast },
  } satisfies Record<string, Program>),
);
