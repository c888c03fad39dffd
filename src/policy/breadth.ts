// How wide a rule for a program is, which both suggestions and lint go by.

const set = (names: string): Set<string> => new Set(names.split(/\s+/));

/** A rule for one of these alone lets any code run. */
export const RUNS_ANYTHING = set(`
  sh bash zsh dash ksh ash csh tcsh fish pwsh python pypy node nodejs deno bun tsx ts-node ruby perl php lua java osascript rscript awk gawk
  eval exec source . sudo doas su env xargs nohup timeout time nice watch command builtin parallel ssh trap alias
  setsid stdbuf strace ltrace flock chroot unshare nsenter runuser pkexec fakeroot busybox script
  npx pnpx bunx uvx pipx export declare typeset readonly`);

/** Subcommands that are followed by the name of what really runs, or by a further subcommand. */
export const NEEDS_NEXT_WORD =
  /^((npm|pnpm|yarn|bun|deno|uv|poetry|pipenv|pdm|bundle|mise|go|conda) (run|run-script|exec|x|dlx|task|tool)|(python|python3) -m|npm install-scripts|go mod|git (stash|remote|worktree|submodule|bisect|config)|docker (compose|container|image|volume|network|system)|(gh|glab|aws|gcloud|az|kubectl) (?!api$)[a-z-]+)$/;

/** These run their later words somewhere else, so that any prefix would cover every command there. */
export const RUNS_ELSEWHERE = /^(ssh|(docker|podman|kubectl|docker compose) (run|exec))( |$)/;

/** Their first operand is data, and no subcommand. */
export const NO_SUBCOMMANDS = set(`
  ls cat head tail wc grep rg echo printf mkdir touch cp mv tee diff which cd pytest jq tree du stat sleep date tr cut`);

/** The reading forms of these are better granted as `@read-only`, since a prefix would take in their other forms. */
export const ALSO_WRITES = /^(sed|awk|gawk|find|sort|uniq|git (branch|tag|remote|config|reflog))\b/;

/** What cannot be undone, or goes far with other words, is offered word for word first. */
export const DESTRUCTIVE =
  /^(export|gh api .*(-X|--method|-[fF])|rm|rmdir|shred|dd|kill|pkill|killall|chmod|chown|truncate|curl|wget|find|git (reset|clean|restore|rm)|git .* (--force|-f|-D|--delete))( |$)/;
