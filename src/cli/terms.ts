// The library's warnings and errors name its options. Whoever runs the command needs the flags.

export const HOW_TO_TRUST = "run assent there in a terminal, or pass --setting-sources user,project,local";

const CURES: [RegExp, string][] = [
  [/Pass a canUseTool callback, or add (".*") to allowedTools\.$/s, "Pass --defer, or add $1 to --allowed-tools."],
  [/Pass a canUseTool callback\.$/, "Pass --defer to wait for a person."],
  [/name "\w+" in settingSources\.$/, `${HOW_TO_TRUST}.`],
  [/the option allowDangerouslySkipPermissions: true\.$/, "--allow-dangerously-skip-permissions."],
  [/the settings option\.$/, "--settings."],
];

const FLAGS = new Map([
  ["additionalDirectories", "--add-dir"],
  ["allowDangerouslySkipPermissions", "--bypass"],
  ["allowedTools", "--allowed-tools"],
  ["askTools", "--ask-tools"],
  ["disallowedTools", "--disallowed-tools"],
  ["maxTurns", "--max-turns"],
  ["resumeSessionAt", "--resume-session-at"],
  ["settingSources", "--setting-sources"],
  // Plain words name an option only in quotes.
  ['"cwd"', "--workdir"],
  ['"tools"', "--tools"],
]);

// Quotations, rules and paths are taken whole, so that an option's name inside one stays as it is.
const WORD = /"[^"]*"|`[^`]*`|\w+\([^)]*\)|[\w./-]*\w/g;

export function inFlagTerms(message: string): string {
  return CURES.reduce((text, [cure, reworded]) => text.replace(cure, reworded), message.trimEnd()).replace(
    WORD,
    (word) => FLAGS.get(word) ?? FLAGS.get(word.replace(/^"(\w+)"$/, "$1")) ?? word,
  );
}
