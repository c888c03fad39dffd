import { join } from "node:path";
import type { Environment } from "../core/environment.ts";
import type { Confinement } from "../policy/confinement.ts";
import { entryAt } from "../workspace/paths.ts";
import { enclosingRepository, namesIn } from "./git.ts";
import { type Profile, within } from "./profile.ts";
import { findProgram, type Parts } from "./requirements.ts";

/**
 * The first thing to run in every sandbox. What differs between commands comes in variables,
 * so that no text from a model or a file name is ever quoted into a script.
 */
export const ENTRY = `
proxy=http://assent:$ASSENT_PROXY_TOKEN@\${HTTP_PROXY#http://}
export {HTTP,HTTPS,ALL,GRPC}_PROXY="$proxy" {http,https,all,grpc}_proxy="$proxy" NODE_USE_ENV_PROXY=1
export {NO_PROXY,no_proxy}=localhost,127.0.0.1,::1,0.0.0.0 TMPDIR="$ASSENT_TEMP"
unset FTP_PROXY ftp_proxy RSYNC_PROXY
if [[ $ASSENT_SOCAT ]]; then
  # A hidden folder is an empty one, which would take writes, and whose files git would think deleted.
  if [[ $ASSENT_CLOSED ]]; then set -f; IFS=$'\\x1f'; /bin/chmod 0 -- $ASSENT_CLOSED || exit; unset IFS; fi
  unset -f socat
  listeners=1
  for target in $ASSENT_FORWARDED; do
    ("$ASSENT_SOCAT" "TCP-LISTEN:\${target#*:},fork,pf=ip4" \\
      "PROXY:localhost:$target,proxyport=3128,proxyauth=assent:$ASSENT_PROXY_TOKEN" &>/dev/null &)
    ((listeners++))
  done
  # The relays to the proxy have only just been started. Reading a silent pipe waits without a new process.
  for ((tries = 0; tries < 1000; tries++)); do
    { read -r; read -r _ _ listening _; } </proc/net/sockstat
    ((listening < listeners)) || break
    read -rt 0.0005
  done <> <(:)
fi
set -- "$BASH" --norc -c -- "$ASSENT_COMMAND"
# The runtime leaves root its capabilities within the sandbox, and file modes would not stop it.
[[ $ASSENT_SETPRIV ]] && set -- "$ASSENT_SETPRIV" --bounding-set=-all --inh-caps=-all -- "$@"
unset ASSENT_{COMMAND,PROXY_TOKEN,TEMP,SOCAT,SETPRIV,CLOSED,FORWARDED}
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
  confinement: Confinement;
  parts: Parts;
  env: Environment;
  /** Its `bin` holds the wrapper. */
  shared: string;
}

/** What the two scripts need on Linux, where a sandbox has its own loopback and hides a path by mounting on it. */
export function linuxVariables({ profile, confinement, parts, env, shared }: Launch): Record<string, string> {
  const { hidden, writable, readOnly } = profile;
  const list = (paths: string[]): string => paths.join("\x1f");
  const isFolder = (path: string): boolean => entryAt(path)?.isDirectory() === true;
  const leadsOn = (path: string): boolean => [...writable, shared].some((open) => within([path], open));
  const ports = new Map(confinement.loopbackPorts().map(({ host, port }) => [port, `${host}:${port}`]));
  const git = findProgram("git", env, []);
  return {
    // The runtime starts `socat` twice, by that name. This skips the SOCKS relay, and a `socat` in the workspace.
    "BASH_FUNC_socat%%": '() { [[ $1 == *:3128,* ]] && exec "$ASSENT_SOCAT" "$1,pf=ip4" "$2"; }',
    // Under ssh, the runtime's outermost bash would read ~/.bashrc.
    SHLVL: "1",
    ASSENT_SOCAT: parts.socat ?? "",
    ASSENT_SETPRIV: parts.setpriv ?? "",
    ASSENT_FORWARDED: [...ports.values()].join(" "),
    ASSENT_CLOSED: list(hidden.filter((path) => isFolder(path) && !leadsOn(path))),
    ...(git && {
      ASSENT_GIT: git,
      ASSENT_HIDDEN: list(hidden.filter((path) => enclosingRepository(path))),
      ASSENT_EMPTY: list(readOnly.filter((path) => isFolder(path) && namesIn(path).length === 0)),
      PATH: `${join(shared, "bin")}:${env.get("PATH")}`,
    }),
  };
}
