import { MARK } from "./reaper.ts";

/**
 * Waits for one command, and leaves no trace of having done so. It takes only a command that names its pid, so one
 * that was meant for a shell that died never runs late.
 */
const AWAIT_COMMAND = `
echo "ready $$ $${MARK}" >&3
unset _assent
TMOUT= read -r -a _assent <&3 && [[ $_assent == $$ ]] || exit
TMOUT= read -r -N "\${_assent[1]}" "_assent[3]" <&3 || exit
TMOUT= read -r -N "\${_assent[2]}" "_assent[4]" <&3 || exit
exec 3<&-
printf -v PWD %b "\${_assent[3]}"
printf -v BASH_EXECUTION_STRING %b "\${_assent[4]}"
cd -- "$PWD" || exit 127
unset _assent OLDPWD
export OLDPWD
SECONDS=0`;

/** All that `ps` shows of a shell. It spells no word, so that `pkill -f` aimed at something else does not hit it. */
const RUN_COMMAND = String.raw`e\val "$_assent"; : "$0"; e\val -- "$BASH_EXECUTION_STRING"`;

/** Starts a shell in a session of its own, reports how it ended, and so on until the host hangs up. */
export const launcherScript = (mark: string): string => `
for ((_assent_count = 1; ; _assent_count++)); do
  coproc _assent_shell {
    trap - INT QUIT
    export _assent="SHLVL=$SHLVL"'${AWAIT_COMMAND}' ${MARK}=${mark}.$_assent_count
    exec /usr/bin/setsid /bin/bash --norc -c -- '${RUN_COMMAND}' </dev/null 2>&1
  }
  wait $!
  echo "ended $?" >&3 || exit
done
`;

/** ASCII for `printf %b`, which has the same length and meaning in every locale. */
const escaped = (text: string): string =>
  Buffer.from(text)
    .toString("latin1")
    .replace(/[^ -[\]-~]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, "0")}`);

/** What the waiting shell `pid` is sent. */
export function orderFor(pid: number, cwd: string, command: string): string {
  const [folder, line] = [escaped(cwd), escaped(command)];
  return `${pid} ${folder.length} ${line.length}\n${folder}${line}`;
}
