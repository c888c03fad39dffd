import { join } from "node:path";
import type { Environment } from "../core/environment.ts";
import { entryAt } from "../workspace/paths.ts";
import { enclosingRepository, namesIn } from "./git.ts";
import { type Profile, within } from "./profile.ts";
import { findProgram, type LinuxParts } from "./requirements.ts";

/**
 * The first thing to run in every sandbox. What differs between commands comes in variables,
 * so that no text from a model or a file name is ever quoted into a script.
 */
export const ENTRY = `
proxy=http://assent:$ASSENT_PROXY_TOKEN@\${HTTP_PROXY#http://}
export {HTTP,HTTPS,ALL,GRPC}_PROXY="$proxy" {http,https,all,grpc}_proxy="$proxy" TMPDIR="$ASSENT_TEMP"
export {NO_PROXY,no_proxy}=
unset FTP_PROXY ftp_proxy RSYNC_PROXY
unset -f socat
# A hidden folder is an empty one, which would take writes, and whose files git would think deleted.
if [[ $ASSENT_CLOSED ]]; then set -f; IFS=$'\\x1f'; /bin/chmod 0 -- $ASSENT_CLOSED || exit; unset IFS; fi
set -- "$BASH" --norc -c -- "$ASSENT_COMMAND"
# The runtime leaves root its capabilities within the sandbox, and file modes would not stop it.
[[ $ASSENT_SETPRIV ]] && set -- "$ASSENT_SETPRIV" --bounding-set=-all --inh-caps=-all -- "$@"
unset ASSENT_{COMMAND,PROXY_TOKEN,TEMP,SETPRIV,CLOSED}
exec "$@"
`;

/**
 * Stands in front of git, which would take hidden paths for changes. Tracked ones are
 * marked skip-worktree for the length of the call, and the others are ignored. The marks are listed in a file,
 * so that the next call clears those of one that was killed.
 */
export const GIT_WRAPPER = `
git=$ASSENT_GIT
[[ $ASSENT_GIT_MARKED ]] && exec "$git" "$@"
where=()
for ((at = 1; at < $#; at++)); do
  case \${!at} in
    -C) ((at++)); where+=(-C "\${!at}") ;;
    -c) ((at++)) ;;
    -*) ;;
    *) break ;;
  esac
done
listed=$ASSENT_HIDDEN
# These two would try to remove the empty folders that hold a place.
[[ \${!at} == stash || \${!at} == clean ]] && listed+=$'\\x1f'$ASSENT_EMPTY
[[ $listed ]] || exec "$git" "$@"
{ read -r top; read -r folder; } < <("$git" "\${where[@]}" rev-parse --show-toplevel --absolute-git-dir 2>/dev/null)
hidden=()
mapfile -t -d $'\\x1f' paths < <(printf %s "$listed")
for path in "\${paths[@]}"; do [[ $folder && $path == "$top"/* ]] && hidden+=("\${path#"$top"/}"); done
((\${#hidden[@]})) || exec "$git" "$@"

marked=$folder/assent-hidden
ignored=$(mktemp) || exec "$git" "$@"
mark() { [[ -s $marked ]] && "$git" -C "$top" update-index "$1" -z --stdin <"$marked"; }
trap 'mark --no-skip-worktree 2>/dev/null; rm -f "$ignored" "$marked"' EXIT
{
  cat "$("$git" -C "$top" config --path core.excludesFile || echo "\${XDG_CONFIG_HOME:-$HOME/.config}/git/ignore")"
  echo
  printf '/%s\\n' "\${hidden[@]}" | sed 's/[][*?\\\\ ]/\\\\&/g'
} >"$ignored" 2>/dev/null
{
  "$git" -C "$top" --literal-pathspecs ls-files -z -v -- "\${hidden[@]}" | sed -zn 's/^H //p' >>"$marked"
  mark --skip-worktree
} 2>/dev/null
ASSENT_GIT_MARKED=1 "$git" -c core.excludesFile="$ignored" "$@"
`;

interface Launch {
  profile: Profile;
  linux: LinuxParts;
  env: Environment;
  /** Holds the wrapper and the preload. */
  shared: string;
}

/** What the two scripts need on Linux, where a sandbox has its own loopback and hides a path by mounting on it. */
export function linuxVariables({ profile, linux, env, shared }: Launch): Record<string, string> {
  const { hidden, writable, readOnly } = profile;
  const list = (paths: string[]): string => paths.join("\x1f");
  const isFolder = (path: string): boolean => entryAt(path)?.isDirectory() === true;
  const leadsOn = (path: string): boolean => [...writable, shared].some((open) => within([path], open));
  const git = findProgram("git", env, []);
  return {
    // The runtime would start relays for each command, by this name. The session's network has its own.
    "BASH_FUNC_socat%%": "() { :; }",
    NODE_OPTIONS: `--require ${JSON.stringify(join(shared, "preload.cjs"))} ${env.get("NODE_OPTIONS") ?? ""}`.trim(),
    // Under ssh, the runtime's outermost bash would read ~/.bashrc.
    SHLVL: "1",
    ASSENT_SETPRIV: linux.setpriv ?? "",
    ASSENT_CLOSED: list(hidden.filter((path) => isFolder(path) && !leadsOn(path))),
    ...(git && {
      ASSENT_GIT: git,
      ASSENT_HIDDEN: list(hidden.filter((path) => enclosingRepository(path))),
      ASSENT_EMPTY: list(readOnly.filter((path) => isFolder(path) && namesIn(path).length === 0)),
      PATH: `${join(shared, "bin")}:${env.get("PATH")}`,
    }),
  };
}
