/** An allow sees through these. docs/rules.md lists them. */
const HARMLESS =
  /^(CI|NODE_ENV|DEBUG|NO_COLOR|FORCE_COLOR|CLICOLOR|TERM|COLUMNS|LINES|TZ|RUST_BACKTRACE|RUST_LOG|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|GOOS|GOARCH|CGO_ENABLED|GIT_TERMINAL_PROMPT|GIT_OPTIONAL_LOCKS)$/;

/** Programs run these variables' values as commands. */
const HOLDS_COMMAND =
  /^((GIT_|GH_|MAN|GIT_SEQUENCE_)?(PAGER|EDITOR)|VISUAL|BROWSER|GIT_(SSH|SSH_COMMAND|ASKPASS|EXTERNAL_DIFF)|PROMPT_COMMAND)$/;

/** The shell evaluates these as it sets or uses them, or they change what a name means. */
export const EVALUATED =
  /^(PS4|BASH_(ENV|ALIASES|CMDS)|S?RANDOM|SECONDS|OPTIND|HISTCMD|GIT_CONFIG_(PARAMETERS|KEY_\d+))$/;

/** These change how later words expand, or where `cd` leads. */
export const CHANGES_EXPANSION = /^(IFS|GLOBIGNORE|CDPATH|POSIXLY_CORRECT|BASH_COMPAT|SHELLOPTS|BASHOPTS)$/;

/** The shell sets these itself, so an assignment says nothing of their value. */
export const SET_BY_SHELL = /^(_|BASH\w*|E?UID|PPID|GROUPS|LINENO|FUNCNAME|PIPESTATUS|DIRSTACK|EPOCH\w+|OPTARG)$/;

export const NUMERIC = /^([?$#!]|S?RANDOM|SECONDS|LINENO|PIPESTATUS|E?UID|PPID|BASHPID|EPOCHSECONDS)$/;

/** The shell heeds most of these even where they are not exported, and the rest are set for no other purpose. */
const STEERS_SHELL =
  /^(PATH|HOME|LANG|LC_[A-Z]+|SHELL|TMPDIR|EXECIGNORE|FUNCNEST|HISTFILE|TEXTDOMAIN\w*|(DY)?LD_\w+|NODE_(OPTIONS|PATH)|PYTHONPATH)$/;

export const steersShell = (name: string): boolean =>
  [STEERS_SHELL, HOLDS_COMMAND, CHANGES_EXPANSION, SET_BY_SHELL].some((names) => names.test(name));

export const runsAsCommand = (name: string, value: string): boolean =>
  HOLDS_COMMAND.test(name) && !isHarmless(name, value);

export function isHarmless(name: string, value: string): boolean {
  // In some other encodings, a backslash or a quote can be the second half of a character.
  if (/^(LANG|LC_[A-Z]+)$/.test(name)) return /^(C|POSIX|\w+\.utf-?8)$/i.test(value);
  return (
    HARMLESS.test(name) || (/(PAGER|EDITOR)$/.test(name) && HOLDS_COMMAND.test(name) && /^(cat|true|:|)$/.test(value))
  );
}

/** Cuts `NAME=value` in two. */
export function cutAssignment(word: string): [name: string, value: string] {
  const equals = word.indexOf("=");
  return equals < 0 ? [word, ""] : [word.slice(0, equals).replace(/\+$/, ""), word.slice(equals + 1)];
}
