import { lines, sampleProject } from "./support.ts";

const { verdicts } = sampleProject();
const READ_ONLY = { allowedTools: ["Bash(@read-only)"] };

verdicts("files and folders", READ_ONLY, {
  allow: lines`
    ls
    ls -la src lib/*
    pwd; whoami; date +%F; uname -a; which node; command -v git
    echo hello
    cat README.md .env.example
    cat "app/[id]/page.tsx"
    cat link-lib/b.ts
    cat $WORKSPACE/README.md "$PWD/package.json"
    cat src/{a,b}.ts
    head -50 README.md; tail -n +3 README.md
    wc -c < README.md
    wc -l $(echo README.md)
    diff -u src/a.ts src-old/a.ts
    diff <(sort README.md) <(sort package.json)
    du -sh . ; stat README.md; file README.md; tree -L 2
    jq -r '.scripts.env' package.json
    jq --arg a b '.[$a]' package.json
    sha256sum README.md
    /usr/bin/grep x README.md
    for f in src/a.ts README.md; do wc -l "$f"; done
    for f in lib/*.ts; do echo "== \${f##*/}"; head -3 "\${f%.ts}.ts"; done
    f=README.md; cat $f
    cat $(dirname src/a.ts)/$(basename src/a.ts)
    n=$(grep -c x README.md); echo $((n + 1))
    cd lib/deep && cat ../b.ts
    while IFS= read -r line; do echo "$line"; done < README.md
    ls -la .env`,
  ask: lines`
    cat $OUTSIDE/note.txt
    cat ../outside/note.txt
    cat link-out/note.txt
    cat link-inner/../note.txt
    cat link-*/note.txt
    cat {README.md,../outside/note.txt}
    cat ~/notes/a.md
    cat ~root/x
    cat $HOME/notes/a.md
    cat "$UNKNOWN"
    cat $(cat README.md)
    cat < $OUTSIDE/note.txt
    echo "$(< $OUTSIDE/note.txt)"
    cat < /dev/tcp/localhost/1
    ls /
    ls ..
    cd .. && ls
    f=README.md; f=$OUTSIDE/note.txt; cat $f
    f=$OUTSIDE/note.txt; false && f=README.md; cat $f
    f=$OUTSIDE/note.txt; (f=README.md); cat $f
    f=README.md; read f; cat $f
    f=README.md; while true; do cat $f; f=$OUTSIDE/note.txt; done
    f='README.md ../outside/note.txt'; cat $f
    f=a; g() { f=$OUTSIDE/note.txt; }; g; cat $f
    for f in a b; do f=$OUTSIDE/note.txt; break; f=a; done; cat $f
    f=a; f=$OUTSIDE/note.txt eval 'cat $f'
    IFS=x; f=ax../outside/note.txt; cat $f
    shopt -s dotglob; cat *
    cat README.md > copy.md
    echo x 1< README.md > /dev/stdout
    wc --files0-from=README.md
    jq --rawfile a $OUTSIDE/note.txt -n '$a'
    jq -n '$ENV'
    sort -o README.md README.md
    sort -ro README.md README.md
    sort --compress-program=./x README.md
    uniq README.md out.txt
    xxd -r README.md out.bin
    tree -o out.txt
    tree -Lo 2 out.txt
    xxd -ps README.md out.txt
    hostname other
    date -s tomorrow
    date 010100002030
    file -C
    cat --unheard-of README.md
    printenv
    echo $API_TOKEN
    touch made
    python -c 'print(1)'`,
});

verdicts("secret files", READ_ONLY, {
  allow: lines`
    grep -rn export lib
    grep -rn export src/*.ts | wc -l
    grep -rn export --include='*.ts' .
    grep -r x --exclude='.env*' --exclude-dir=secrets .
    rg export
    rg -t ts export src
    rg -g '*.{ts,md}' export
    rg --no-heading -g 'src/**/*.ts' -g '!*.test.ts' export
    rg --files
    git grep -n export`,
  ask: lines`
    cat .env
    cat link-env
    cat .e*
    cat secrets/key.pem
    wc -c < src/.env
    grep -r TOKEN .
    grep -r TOKEN
    grep -d recurse TOKEN src
    grep -r --include='*.ts' --include='.e*' x src
    grep -r --exclude='*.md' --include='*.ts' x src
    grep -R x --include='*.txt' --exclude-dir=secrets .
    grep -e x .env
    grep -f .env README.md
    rg --hidden --no-ignore x
    rg -uu x
    rg -g '*' x
    rg -g 'src/.e*' x
    rg -t sh x --no-ignore
    rg x secrets/key.pem
    diff src src-old
    git show HEAD:.env
    git diff -- .env
    git log -L1,5:.env
    git grep --no-index x`,
});

verdicts("find, and what it feeds", READ_ONLY, {
  allow: lines`
    find . -name '*.ts' -not -path './node_modules/*' | head
    find src lib -type f \( -name '*.ts' -o -name '*.md' \) -mtime -1 -print
    find . -name -delete
    find . -name '*.ts' -exec grep -l x {} +
    find . \( -name '*.ts' -o -name '*.md' \) -exec wc -l {} \;
    find . -name '*.ts' | xargs grep -n x
    find . -iname '*.TS' | xargs grep x
    wc -l $(find src -name '*.ts')
    for f in $(find lib -type f); do [ -f "$f" ] && wc -l $f; done
    find src -name '*.ts' | while IFS= read -r f; do wc -l "$f"; done
    find lib -type f -print0 | xargs -0 wc -l
    find lib -name '*.ts' | sort | head -5 | xargs -I{} cat {}`,
  ask: lines`
    find . -name '*.log' -delete
    find . -fprint out.txt
    find . -exec rm {} \;
    find . -execdir cat {} \;
    find . -exec cat {} +
    find . -name '*.ts' -o -exec cat {} +
    find . ! -name '*.ts' -exec cat {} +
    find . -exec cat {} + -name '*.ts'
    find . -name '*.ts' -exec sh -c 'cat {}' \;
    find . -type f | xargs cat
    find lib | sed s/lib/src/ | xargs cat
    find lib -printf '.env\n' | xargs cat
    find . -name a.ts | (cd src; xargs -I{} cat {}/../.env)
    find lib -name none | xargs grep -r x
    cat $(find src -type f)
    cat "$(find lib)"
    find src -type f | while read f; do cat "$f"; done
    find lib | while read f; do read -n3; cat "$f"; done
    find odd -type f | xargs cat
    find odd -type f | xargs tree
    [ $(find odd) ]
    find $OUTSIDE
    find . $UNKNOWN
    find -L . -name '*.txt' -exec cat {} +
    cat README.md | xargs cat
    rg --pre ./x y
    rg -z x`,
});

verdicts("sed and awk in their printing forms", READ_ONLY, {
  allow: lines`
    sed -n '1,40p' src/a.ts
    sed -n '/start/,/end/{p;}' src/a.ts
    sed -E 's/(we|e)+/w x/g; 5q' src/a.ts
    sed -e 's|a/b|c|' -e '$d' src/a.ts
    sed 's/[/]/w/' src/a.ts
    awk '{ print $1 }' README.md
    awk -F: 'NR >= 3 && NR <= 9 { print NR ": " $0 }' README.md
    awk '$2 > 5 || /a|b/ { n++ } END { print n / 2 }' README.md
    awk '{ printf "%s | %s > x\n", $1, $2 }' README.md
    awk '/^func /,/^}/' src/a.ts`,
  ask: lines`
    sed -i s/a/b/ src/a.ts
    sed -ni p src/a.ts
    sed s/a/b/ src/a.ts --in-pl
    sed -n 'p;w out.txt' src/a.ts
    sed 's/a/b/gw out.txt' src/a.ts
    sed -e p -e 'W out.txt' src/a.ts
    sed '1e touch made' src/a.ts
    sed 's/a/b/e' src/a.ts
    sed 'r .env' src/a.ts
    sed -f script.sed src/a.ts
    sed -n "$UNKNOWN" src/a.ts
    awk '{ print > "out.txt" }' README.md
    awk '{ print $1,⏎ $2 >> "out.txt" }' README.md
    awk '{ printf("%s", $1) > "out.txt" }' README.md
    awk '{ print | "sh" }' README.md
    awk '/"/ { print > "out.txt" } /"/' README.md
    awk '{ if (1) /"/; print ";" > "out.txt"; /"/ }' README.md
    awk 'BEGIN { "id" | getline x }'
    awk 'BEGIN { getline x < ".env"; print x }'
    awk 'BEGIN { ARGV[1] = ".env"; ARGC = 2 } 1'
    awk -f script.awk README.md
    awk -i inplace 1 README.md`,
});

verdicts("git", READ_ONLY, {
  allow: lines`
    git status --short && git diff --stat | head
    git log --oneline --graph -n 20 --format='%h %s' --since='2 days ago' -- src
    git --no-pager diff main...HEAD -U5 -- ':!package-lock.json'
    git diff $(git merge-base main HEAD)..HEAD
    git show HEAD~2:src/a.ts | head
    git show 'HEAD@{2026-01-01 10:00}'
    git -C src log -1
    git blame -L 1,5 src/a.ts
    git branch; git branch -avv; git branch --list 'dev/*'; git branch --contains HEAD
    git tag; git tag -l 'v*'; git remote -v; git stash list; git worktree list; git reflog -5
    git config --get user.name; git config user.email
    git rev-parse --abbrev-ref HEAD; git ls-files src; git ls-tree -r HEAD; git describe --tags
    git log "origin/$(git branch --show-current)..HEAD"
    for c in $(git log --format=%h -3); do git show --stat $c; done
    git rev-list -3 HEAD | while read c; do git show $c; done
    git --version`,
  ask: lines`
    git branch -D topic
    git branch topic
    git branch -l -d topic
    git branch --set-upstream-to=origin/main
    git tag v1
    git tag -l -d v1
    git remote add x url
    git stash
    git stash -m list
    git stash drop
    git reflog expire --all
    git config user.name x
    git config --unset user.name
    git config --list --file $OUTSIDE/note.txt
    git config --global --edit
    git symbolic-ref HEAD refs/heads/x
    git worktree add x
    git diff --output=out.txt
    git log --outp=out.txt
    git stash show --output=out.txt
    git diff --ext-diff
    git grep -O./x y
    git diff --no-index README.md $OUTSIDE/note.txt
    git diff README.md ../outside/note.txt
    git blame --contents $OUTSIDE/note.txt README.md
    git log $UNKNOWN
    git log $(git merge-base a b)--output=out.txt
    git log $(git rev-parse --output=out.txt)
    git -c core.pager=./x log
    git -p log
    git -C $OUTSIDE status
    git -C planted status
    GIT_DIR=$OUTSIDE git log
    git checkout main
    git st`,
});

verdicts(
  "a Read rule takes it beyond the workspace",
  { allowedTools: ["Bash(@read-only), Read(/$OUTSIDE/**), Read(.env)"] },
  {
    allow: lines`
      cat $OUTSIDE/note.txt
      cd $OUTSIDE && ls && grep -r x .
      git -C $OUTSIDE log
      cat .env`,
    ask: lines`
      cat ~/notes/a.md
      cat secrets/key.pem
      echo x > $OUTSIDE/note.txt`,
  },
);

verdicts("the names that a search prints", READ_ONLY, {
  allow: lines`
    grep -rl text lib | xargs wc -l
    grep -rl --include='*.ts' text src | sort | xargs grep -n text
    grep -l text lib/*.ts README.md | xargs head -1
    rg -l text lib | xargs wc -l
    rg --files -g '*.ts' | xargs wc -l
    for f in $(grep -rl text lib); do head -1 "$f"; done`,
  ask: lines`
    rg --files --hidden --no-ignore | xargs cat
    rg --files -uu src | xargs cat
    rg --files odd | xargs sort
    grep -rh text lib | xargs cat
    grep -rlc text lib | xargs cat
    grep -l --label=.env text - | xargs cat
    grep -rl text lib | sed s/b.ts/x/ | xargs cat
    grep -l text 'odd/a -o b' | xargs sort
    git ls-files | xargs cat`,
});

verdicts("the names that get past find's tests", READ_ONLY, {
  allow: lines`
    find src -name '*.ts' -o -name '*.md' | xargs wc -l
    find src -path src/x -prune -o -name '*.ts' -print | xargs wc -l
    find src \( -name '*.ts' -o -iname '*.MD' \) ! -name a.ts -exec cat {} +
    find src -name '*.ts' \( -size +1 -o -empty \) -exec cat {} +`,
  ask: lines`
    find src -name '*.ts' -o -type f | xargs cat
    find src -name x -prune -o -print | xargs cat
    find src -name '*.ts' -o -exec cat {} +
    find src -name '*.ts' , -exec cat {} +
    find src ! \( -name '*.ts' -o -name '*.md' \) -exec cat {} +
    find src ! -name '*.ts' | xargs cat
    find src -exec echo -name x \; -exec cat {} \;
    find 'odd/a -o b' | xargs sort`,
});

verdicts("rarer readers", READ_ONLY, {
  allow: ["git submodule status", "git notes list", "git show-branch", "git check-ignore .env", "pr README.md", "tty"],
  ask: ["git submodule update", "git submodule foreach ls", "git notes add -m x", "git remote show origin"],
});
