import { BYPASS, edit, fetch, grep, lines, read, sampleProject, write } from "./support.ts";

const { verdicts } = sampleProject();
const GUARDED = {
  allowedTools: [
    "Read, Write, Edit, Grep, Bash(@read-only), Bash(cp:*), Bash(mv:*), Bash(rm:*), Bash(sed:*), Bash(git:*)",
    "Bash(node:*), Bash(python3:*), Bash(npm:*), Bash(tar:*), Bash(dd:*), Bash(ln:*), Bash(source:*)",
  ],
  disallowedTools: ["Read(.env)", "Read(secrets/**)", "Edit(package-lock.json)", "Edit(lib/deep/**)"],
};

verdicts("a path deny holds for every tool", GUARDED, {
  deny: [
    ...["$WORKSPACE/.env", "src/.env", "src/../secrets/key.pem", "link-env", "./secrets//new.txt", "$OUTSIDE/.env"].map(
      read,
    ),
    ...["package-lock.json", "src/package-lock.json", ".env", "link-lib/deep/new.ts"].map(write),
    edit("secrets/plain.txt"),
    grep("secrets"),
  ],
  allow: [read(".env.example"), read("package-lock.json"), read("lib/secrets/a"), write("package.json"), grep(".")],
});

verdicts("a path deny holds in the shell", GUARDED, {
  deny: lines`
    cat .env
    cat ./src/../.env
    cat .e'n'v
    cat .e*
    cat .[a-e]n?
    cat .{env,x}
    cat */key.pem
    cat link-env
    wc -c < .env
    echo "$(< .env)"
    cd secrets && cat key.pem
    cd src; cat ../secrets/plain.txt
    f=.env; cat $f
    for f in README.md .env; do head $f; done
    echo .env | xargs cat
    sudo cat .env
    bash -c 'cat .env'
    source .env
    cp .env copy
    cp .env.example .env
    mv .env x
    ln -s .env x
    dd if=.env
    base64 .env
    grep -f .env README.md
    sed 'r .env' README.md
    git show HEAD:.env
    git -C lib show :secrets/key.pem
    git diff HEAD -- src/.env
    git add .env
    ls secrets
    echo {} > package-lock.json
    echo x | tee -a package-lock.json
    sed -i s/a/b/ package-lock.json
    cp docs/package-lock.json .
    rm package-lock.json
    rm -r lib/deep
    git checkout -- package-lock.json
    git restore package-lock.json
    sort -o package-lock.json README.md`,
  ask: lines`
    grep -r TOKEN .
    grep -r TOKEN src
    cp -r src copy
    tar czf out.tgz .
    tar czf out.tgz src
    rm -rf lib
    mv lib lib2
    mv src elsewhere
    find . -name '*.json' -delete
    cat "$UNKNOWN"
    node script.js .env
    node --env-file=.env script.js
    node format.js --write package-lock.json
    cp -r template/. lib
    python3 -c 'print(open(".env").read())'
    node -e 'execSync("cat secrets/key.pem")'`,
  allow: lines`
    cat .env.example package-lock.json
    echo .env
    grep .env README.md
    grep -r x lib docs
    grep -r x --include='*.ts' .
    rg x
    ls -la
    find . -name '*.ts'
    git add package-lock.json
    git commit -m .env
    cp package-lock.json copy.json
    cp -r docs lib
    node script.js package-lock.json
    npm run secrets`,
});

verdicts(
  "a bare name covers that tool in the workspace",
  { allowedTools: ["Read", "Write", "Bash(npm test:*)"] },
  {
    allow: [
      write("src/new/b.ts"),
      read(".env"),
      read(".git/config"),
      write(".gitignore"),
      write(".github/ci.yml"),
      read("loop"),
    ],
    ask: [
      ...["$OUTSIDE/note.txt", "../outside/note.txt", "link-inner/../note.txt", "~/notes/a.md", "$WORKSPACE-2/a"].map(
        read,
      ),
      ...["link-out/new.txt", "dangling", "missing/../link-out/new.txt"].map(write),
      ...[
        ".git/hooks/pre-commit",
        "link-git/config",
        "lib/.git/config",
        ".GIT/config",
        ".git",
        ".assent/settings.json",
      ].map(write),
      edit("README.md"),
      grep("src"),
      "npm test > out.txt",
    ],
  },
);

verdicts(
  "an added directory is part of the workspace",
  {
    allowedTools: ["Read", "Bash(npm test:*)", "Edit(*.txt)"],
    disallowedTools: ["Read(inner/**)"],
    additionalDirectories: ["$OUTSIDE"],
  },
  {
    allow: [read("$OUTSIDE/note.txt"), read("link-out/note.txt"), write("$OUTSIDE/new.txt"), "cd $OUTSIDE && npm test"],
    deny: [read("$OUTSIDE/inner/deep.txt")],
  },
);

verdicts(
  "gitignore syntax",
  {
    allowedTools: [
      "Edit(src/**), Write(*.md), Edit(/top.txt), Edit(build/), Edit(lib/*.{js,css}), Edit(a/**/z.txt), Edit(app/[id]/**)",
      "Edit(log[0-9].txt), Read(~/notes/**), Read(/$OUTSIDE/note.txt), Edit(../outside/inner/*), Read(docs), Bash(npm test:*)",
    ],
  },
  {
    allow: [
      ...[
        "src/a.ts",
        "src/x/y/.z",
        "src/new\nline",
        "lib/deep/x.md",
        "top.txt",
        "lib/build/x",
        "lib/x.css",
        "a/z.txt",
      ].map(write),
      ...["a/b/c/z.txt", "app/[id]/page.tsx", "log3.txt", "link-inner/new.txt"].map(write),
      edit("README.md"),
      read("~/notes/a.md"),
      read("link-out/note.txt"),
      grep("docs"),
      grep("~/notes"),
      "npm test > src/out.txt",
      "npm test | tee src/out.txt",
      "npm test < docs/guide.md",
    ],
    ask: [
      ...[
        "src-old/a.ts",
        "lib/src/a.ts",
        "src/../package.json",
        "SRC/a.ts",
        "$OUTSIDE/x.md",
        "lib/top.txt",
        "build",
      ].map(write),
      ...["lib/deep/x.css", "logs.txt", "src/.git/config", ".assent/x.md", "~/notes/a.md"].map(write),
      read("src/a.ts"),
      read("~/.ssh/id_rsa"),
      "echo x > src/out.txt",
    ],
  },
);

verdicts(
  "a deny with one leading slash takes both readings",
  {
    allowedTools: ["Read(//**)"],
    disallowedTools: ["Read($WORKSPACE/secrets/**)", "Read(/docs)", "Read(~/.ssh)", "Read(link-inner/**)"],
  },
  {
    deny: [
      "secrets/key.pem",
      "docs/guide.md",
      "/docs/x",
      "~/.ssh/id_rsa",
      "link-inner/deep.txt",
      "$OUTSIDE/inner/deep.txt",
    ].map(read),
    allow: [read("lib/docs/x"), read("$OUTSIDE/note.txt")],
    ask: [read("~/.assent/inbox-secret")],
  },
);

verdicts(
  "only a rule that names a protected path covers a write to it",
  { allowedTools: ["Edit(//**), Edit(.git/info/**), Edit(.assent/agents/*.md), Edit(.*)"] },
  {
    allow: [write(".git/info/exclude"), write(".assent/agents/a.md"), write("$OUTSIDE/x")],
    ask: [".git/config", ".assent/settings.local.json", "~/.assent/settings.json", "$OUTSIDE/.git/config"].map(write),
  },
);

verdicts(
  "a bare deny removes one tool, and Write(**) forbids writing by any",
  { ...BYPASS, disallowedTools: ["Grep", "Write(**)"] },
  {
    deny: [grep("."), edit("README.md"), write("$OUTSIDE/x"), "echo x > a", "rm README.md", "mkdir a"],
    allow: [read("README.md"), "grep x README.md > /dev/null", "npm test -- src/a.ts"],
  },
);

verdicts(
  "our own defaults leave out secret files",
  { allowReads: true },
  {
    allow: [read("README.md"), read(".env.example"), grep("."), "git status"],
    ask: [read(".env"), read("link-env"), read("secrets/key.pem"), grep(".env"), read("$OUTSIDE/note.txt"), write("a")],
  },
);

verdicts(
  "hosts",
  {
    allowedTools: [
      "WebFetch(domain:example.com), WebFetch(domain:*.example.org), WebFetch(domain:Bücher.example)",
      "WebFetch(domain:example.net:8443)",
    ],
    disallowedTools: ["WebFetch(domain:bad.example.org)"],
  },
  {
    allow: [
      "https://EXAMPLE.com/docs",
      "http://example.com.:8080",
      "https://a.b.example.org/",
      "https://xn--bcher-kva.example",
      "https://example.net:8443",
    ].map(fetch),
    ask: [
      "https://example.com.test/docs",
      "https://www.example.com",
      "https://example.org",
      "https://notexample.org",
      "https://example.test/example.com",
      "https://example.net",
    ].map(fetch),
    deny: [fetch("https://BAD.example.org./x")],
  },
);

verdicts(
  "a private address needs a rule that names it",
  { allowedTools: ["WebFetch", "WebFetch(domain:*)", "WebFetch(domain:127.0.0.2)", "WebFetch(domain:::1)"] },
  {
    allow: ["https://example.com", "http://127.0.0.2:3000", "http://[::1]/"].map(fetch),
    ask: ["http://127.0.0.1", "http://2130706433"].map(fetch),
  },
);

const mcp = (name) => [name, {}];
verdicts(
  "MCP tools",
  {
    allowedTools: ["mcp__notes", "mcp__db__get_*", "mcp__one__tool"],
    disallowedTools: ["mcp__notes__delete", "mcp__my.srv__*"],
  },
  {
    allow: ["mcp__notes__list", "mcp__notes__delete_draft", "mcp__db__get_row", "mcp__one__tool"].map(mcp),
    ask: ["mcp__notes2__list", "mcp__db__put_row", "mcp__one__tool__more"].map(mcp),
    deny: ["mcp__notes__delete", "mcp__my_srv__x"].map(mcp),
  },
);
