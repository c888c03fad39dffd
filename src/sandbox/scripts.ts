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
  listeners=2
  for target in $ASSENT_FORWARDED; do
    ("$ASSENT_SOCAT" "TCP-LISTEN:\${target#*:},fork,reuseaddr" \\
      "PROXY:localhost:$target,proxyport=3128,proxyauth=assent:$ASSENT_PROXY_TOKEN" &>/dev/null &)
    ((listeners++))
  done
  # The relays to the proxy have only just been started.
  for ((tries = 0; tries < 1000; tries++)); do
    { read -r; read -r _ _ listening _; } </proc/net/sockstat
    ((listening < listeners)) || break
    /bin/sleep 0.001
  done
fi
command=$ASSENT_COMMAND
unset ASSENT_{COMMAND,PROXY_TOKEN,TEMP,SOCAT,CLOSED,FORWARDED}
exec "$BASH" --norc -c -- "$command"
`;

/** Between the paths of a list in a variable. */
export const SEPARATOR = "\x1f";

/**
 * Stands in front of git when the workspace has hidden paths, which git would take for changes. Tracked ones are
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
{ read -r top; read -r folder; } < <("$git" "\${where[@]}" rev-parse --show-toplevel --absolute-git-dir 2>/dev/null)
hidden=()
mapfile -t -d $'\\x1f' paths < <(printf %s "$ASSENT_HIDDEN")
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
