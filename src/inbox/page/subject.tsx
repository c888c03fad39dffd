import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { JudgedAccess } from "../../core/access.ts";
import type { Arguments } from "../../core/messages.ts";
import type { ApprovalRequest } from "../../core/permissions.ts";
import { visible, visibleLine } from "../../core/visible.ts";
import { clip, relativeTo } from "../titles.ts";
import { Command } from "./command.tsx";
import { Diff } from "./diff.tsx";
import { Icon } from "./icon.tsx";
import { Markdown } from "./markdown.tsx";
import { Card, LongText, More } from "./parts.tsx";
import { ACTIONS, isPlan } from "./words.ts";

const ACCESSES_AT_FIRST = 30;

type Props = { request: ApprovalRequest };

export const isMcp = ({ toolName }: ApprovalRequest): boolean => toolName.startsWith("mcp__");

/** The call's own arguments, without what the engine adds for the callback. */
export function argumentsOf(request: ApprovalRequest): Arguments {
  const { action: _action, resource: _resource, ...rest } = request.input;
  return isMcp(request) ? (rest.arguments ?? {}) : rest;
}

export function Fields({ title, values }: { title: string; values: Arguments }): JSX.Element | null {
  const entries = Object.entries(values);
  return entries.length === 0 ? null : (
    <Card title={title}>
      <dl class="fields">
        {entries.map(([name, value]) => (
          <div>
            <dt>{visibleLine(name)}</dt>
            <dd>
              <LongText text={typeof value === "string" ? value : JSON.stringify(value, null, 2)} />
            </dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}

function AccessLine({ access, cwd }: { access: JudgedAccess; cwd: string }): JSX.Element {
  const { covered, rule, source, resource } = access;
  const target = "realPath" in access && access.realPath !== resource && `Leads to ${access.realPath}`;
  const why = access.note ?? ("why" in access ? access.why : undefined);
  const notes = [rule && `${rule}${source ? ` in ${source}` : ""}`, why, target].filter(Boolean).join(" · ");
  return (
    <li class={covered ? "covered" : "open"}>
      <Icon name={covered ? "check" : "alert"} />
      <span class="verb">{ACTIONS[access.action]}</span>
      <span class="what">
        <code>{visibleLine(clip(relativeTo(cwd, resource), 400))}</code>
        {notes && <small>{visible(clip(notes, 600))}</small>}
      </span>
      <span class="state">{covered ? "Covered" : "Needs you"}</span>
    </li>
  );
}

export function Why({ request: { reason, accesses, cwd } }: Props): JSX.Element {
  const [shown, setShown] = useState(ACCESSES_AT_FIRST);
  const openFirst = accesses.toSorted((a, b) => Number(a.covered) - Number(b.covered));
  // Backticks quote a command, unless they are part of one.
  const pieces = accesses.some(({ resource }) => resource.includes("`")) ? [reason] : reason.split(/`([^`]+)`/);
  return (
    <section class="why">
      <h3>Why you are asked</h3>
      <p>{pieces.map((piece, at) => (at % 2 ? <code>{visible(piece)}</code> : visible(piece)))}</p>
      <ul>
        {openFirst.slice(0, shown).map((access) => (
          <AccessLine access={access} cwd={cwd} />
        ))}
      </ul>
      <More left={accesses.length - shown} noun="part" show={() => setShown(shown * 10)} />
    </section>
  );
}

/** What the call would do. Each argument is shown, in the diff or the command or else by its name. */
export function Subject({ request }: Props): JSX.Element {
  const { toolName, input, preview, accesses, cwd } = request;
  const values = argumentsOf(request);
  if (isPlan(request)) {
    return (
      <>
        <Card title="Plan">
          <Markdown text={input.plan} />
        </Card>
        {input.question && <p class="callout">{visible(input.question)}</p>}
      </>
    );
  }
  if (toolName === "Bash" && typeof values.command === "string") {
    const { command, description, ...rest } = values;
    return (
      <>
        <Command command={command} accesses={accesses} />
        {description && <p class="says">The agent says: “{visible(description)}”</p>}
        <Fields title="Options" values={rest} />
      </>
    );
  }
  if (preview) {
    return (
      <>
        <Diff path={relativeTo(cwd, input.resource)} patch={preview} />
        <details class="arguments">
          <summary>The call’s full arguments</summary>
          <Fields title={toolName} values={values} />
        </details>
      </>
    );
  }
  return <Fields title={toolName} values={values} />;
}
