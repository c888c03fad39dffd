import type { CortexCodeEvent, SDKResultMessage, SDKSystemMessage } from "../core/events.ts";
import { type ContentBlock, type PromptBlock, type ToolResultBlock, textOf } from "../core/messages.ts";
import { visible, visibleLine } from "../core/visible.ts";
import type { Setup } from "./defaults.ts";
import { glimpse, paint, plural } from "./output.ts";
import { aboutCall } from "./requests.ts";
import { Screen } from "./screen.ts";
import { inFlagTerms } from "./terms.ts";

const RESULT_LINES = 8;
/** Their output is for the model; a person needs only its size. */
const COUNTED = new Set(["Read", "Glob", "Grep", "WebFetch"]);

const width = (): number => Math.max(40, process.stdout.columns || 120);

/** A session's events as a person reads them. */
export class Transcript {
  readonly screen = new Screen();
  readonly #setup: Setup;
  readonly #calls = new Map<string, { tool: string; title: string }>();
  /** The call on the last line, under which its result can stand without naming it again. */
  #lastCall: string | undefined;
  #streamed = false;
  #cwd = "";

  constructor(setup: Setup) {
    this.#setup = setup;
  }

  show(event: CortexCodeEvent): void {
    const { screen } = this;
    if (event.type === "system") this.#system(event);
    else if (event.type === "result") this.#result(event);
    else if (event.type === "stderr") screen.line(paint.yellow(visible(inFlagTerms(event.data))));
    else if (event.type === "system_message") screen.line(paint.yellow(visible(event.content)));
    else if (event.type === "assistant" || event.type === "user") {
      const indent = event.parent_tool_use_id ? "    " : "";
      for (const block of event.message.content) this.#block(block, event.type, indent);
    } else if (event.type === "stream_event" && !event.parent_tool_use_id) {
      const partial = event.event;
      if (partial.type === "message_start") this.#streamed = false;
      else if (partial.type === "content_block_start" && partial.content_block.type === "text") screen.line();
      else if (partial.type === "content_block_delta" && partial.delta.type === "text_delta") {
        this.#streamed = true;
        this.#lastCall = undefined;
        screen.write(visible(partial.delta.text));
      }
    }
  }

  #block(block: ContentBlock | PromptBlock, role: "assistant" | "user", indent: string): void {
    if (block.type === "tool_result") this.#toolResult(block, indent);
    else if (block.type === "tool_use") {
      const subject = aboutCall(block.input).replace(`${this.#cwd}/`, (path, at) =>
        at === 0 && this.#cwd ? "" : path,
      );
      const name = glimpse(block.name, 60);
      const title = `${paint.bold(name)} ${glimpse(subject, Math.max(20, width() - name.length - 8))}`;
      this.#calls.set(block.id, { tool: block.name, title });
      this.#lastCall = block.id;
      this.screen.line(`${indent}${paint.cyan("●")} ${title}`);
    } else if (block.type === "text" && !indent && !this.#streamed) {
      this.#lastCall = undefined;
      this.screen.line();
      this.screen.line(role === "user" ? paint.bold(`> ${visible(block.text)}`) : visible(block.text));
    }
  }

  #toolResult({ tool_use_id: id, content, is_error }: ToolResultBlock, indent: string): void {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    if (call && this.#lastCall !== id) this.screen.line(`${indent}${paint.dim("○")} ${call.title}`);
    this.#lastCall = undefined;
    const lines = textOf(content).trim().split("\n");
    const half = RESULT_LINES / 2;
    let shown = lines;
    if (!is_error && COUNTED.has(call?.tool ?? "") && lines.length > 1) shown = [plural(lines.length, "line")];
    else if (lines.length > RESULT_LINES + 1) {
      shown = [...lines.slice(0, half), `… ${plural(lines.length - RESULT_LINES, "more line")}`, ...lines.slice(-half)];
    }
    const colour = is_error ? paint.red : paint.dim;
    for (const line of shown) {
      this.screen.line(`${indent}  ${colour(glimpse(line.replaceAll("\t", "  "), is_error ? 400 : width() - 8))}`);
    }
  }

  #system(event: SDKSystemMessage): void {
    const { screen } = this;
    if (event.subtype === "init") {
      this.#cwd = event.cwd;
      const mode = event.permissionMode === "default" ? "" : ` · ${event.permissionMode} mode`;
      screen.line(`${paint.bold("Assent")} · ${visibleLine(event.model)} · ${visibleLine(event.cwd)}${mode}`);
      const problem = visible(this.#setup.sandboxProblem ?? "");
      screen.line(
        event.sandbox
          ? paint.dim("Sandbox on: commands are confined.")
          : paint.yellow(`Sandbox off: an allowed command runs with all your rights. ${problem}`.trim()),
      );
    } else if (event.subtype === "compact_boundary") screen.line(paint.dim("The conversation was compacted."));
  }

  #result(result: SDKResultMessage): void {
    if (result.is_error) this.screen.line(paint.red(visible(result.errors.map(inFlagTerms).join("\n"))));
    else this.screen.endLine();
  }
}
