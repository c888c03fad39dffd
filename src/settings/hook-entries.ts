import { messageOf } from "../core/errors.ts";
import { HOOK_EVENTS, type HookEvent } from "../core/hooks.ts";
import { didYouMean, nearest } from "../core/nearest.ts";
import { type Document, fieldsOf, type Node } from "./document.ts";

export interface CommandHook {
  event: HookEvent;
  matcher: string | undefined;
  /** Absent for a guard of a kind that cannot run here. A person is asked in its place. */
  command: string | undefined;
  timeout: number | undefined;
}

const SHAPE = 'An event holds a list like [{"matcher": "Bash", "hooks": [{"type": "command", "command": "…"}]}].';
/** Each changes when or how a command runs, so running it without them would be a guess. */
const UNSUPPORTED_KEYS = ["if", "args"];

export function isHookEvent(name: string): name is HookEvent {
  return HOOK_EVENTS.includes(name as HookEvent);
}

function matcherProblem(matcher: Node | undefined): string | undefined {
  if (!matcher || matcher.value === "*") return undefined;
  if (matcher.type !== "string") return '"matcher" must be a string such as "Edit|Write".';
  try {
    new RegExp(matcher.value);
    return undefined;
  } catch (error) {
    return `"matcher" must be a regular expression (${messageOf(error)}).`;
  }
}

function readEvent(document: Document, event: HookEvent, list: Node, warnings: string[]): CommandHook[] {
  // A PreToolUse hook is a guard, so a mistake in one counts like a mistake in a deny.
  const refuse = (at: Node, problem: string): [] => {
    if (event === "PreToolUse") throw document.invalid(at, `This PreToolUse hook cannot be read. ${problem}`);
    warnings.push(document.note(at, `Skipped a ${event} hook. ${problem}`));
    return [];
  };
  const reader = (node: Node) => (name: string) =>
    node.type === "object" ? document.only(fieldsOf(node), name) : undefined;

  if (list.type !== "array") return refuse(list, SHAPE);
  return (list.children ?? []).flatMap((entry) => {
    const entryField = reader(entry);
    const [matcher, hooks] = [entryField("matcher"), entryField("hooks")];
    if (hooks?.type !== "array") return refuse(entry, SHAPE);
    // Without its matcher a hook would run, and perhaps approve, for every tool.
    const misspelt = fieldsOf(entry).find(({ name }) => name !== "matcher" && nearest(name, ["matcher"]));
    if (misspelt) return refuse(misspelt.key, `"${misspelt.name}" is not known. Did you mean "matcher"?`);
    const problem = matcherProblem(matcher);
    if (problem) return refuse(matcher as Node, problem);

    return (hooks.children ?? []).flatMap((hook): CommandHook[] => {
      const field = reader(hook);
      const [type, command, timeout] = [field("type"), field("command"), field("timeout") ?? entryField("timeout")];
      const otherType = type && type.value !== "command";
      if (otherType && command) return refuse(type, 'A hook with a command needs the type "command".');
      const unsupported = otherType
        ? `The type ${JSON.stringify(type.value)}`
        : UNSUPPORTED_KEYS.map((key) => field(key) && `"${key}"`).find(Boolean);
      if (unsupported) {
        const problem = `${unsupported} is not supported: write the hook as one plain command.`;
        if (event !== "PreToolUse") return refuse(hook, problem);
        warnings.push(
          document.note(hook, `${problem} Until then, each call that this PreToolUse hook guards is asked.`),
        );
        return [{ event, matcher: matcher?.value, command: undefined, timeout: undefined }];
      }
      if (command?.type !== "string" || !command.value.trim()) return refuse(hook, SHAPE);
      const seconds = timeout && Number(timeout.value);
      if (timeout && !(seconds && seconds > 0))
        return refuse(timeout, '"timeout" must be a number of seconds above 0.');
      return [{ event, matcher: matcher?.value, command: command.value, timeout: seconds }];
    });
  });
}

export function readHooks(document: Document, warnings: string[]): CommandHook[] {
  if (document.only(document.fields, "disableAllHooks")?.value === true) return [];
  const events = document.section("hooks");
  return events.flatMap(({ name, key }) => {
    if (isHookEvent(name)) return readEvent(document, name, document.only(events, name) as Node, warnings);
    const problem = `There is no hook event "${name}".${didYouMean(name, HOOK_EVENTS)}`;
    if (nearest(name, HOOK_EVENTS) === "PreToolUse") throw document.invalid(key, problem);
    warnings.push(document.note(key, `Skipped. ${problem}`));
    return [];
  });
}
