import { accountName } from "../core/account.ts";
import { messageOf } from "../core/errors.ts";
import type { Answer, ApprovalRequest } from "../core/permissions.ts";
import type { StoredRequest } from "../core/store.ts";
import { visibleLine } from "../core/visible.ts";
import { type Approvals, openApprovals } from "../index.ts";
import { describeRequest } from "../terminal/describe.ts";
import { allowing, answering, denying } from "./answers.ts";
import { type Arguments, actionOf, UsageError } from "./arguments.ts";
import { storeOptionsOf } from "./flags.ts";
import { ago, columns, EXIT, hasTerminal, paint, print, printJson, printTable, warn } from "./output.ts";
import { gistOf, nextStepFlags } from "./requests.ts";
import { fullSessionId } from "./session-id.ts";

/** A flag that its action would ignore is refused: `allow --session` must not seem to have narrowed anything. */
const FLAGS_OF = {
  list: ["session", "limit", "json"],
  show: ["json"],
  allow: ["always", "rule", "input", "message", "by"],
  deny: ["message", "interrupt", "by"],
  answer: ["by"],
};

async function find(approvals: Approvals, id: string): Promise<StoredRequest> {
  const stored = await approvals.get(id);
  if (stored) return stored;
  // Ids start with their time, so a shortened one could come to mean a request that nobody has read.
  throw new Error(`There is no request "${id}". Give its whole id: assent approvals lists those that wait.`);
}

async function list(approvals: Approvals, args: Arguments): Promise<void> {
  args.atMost(0);
  const session = args.text("session");
  const sessionId = session && (await fullSessionId(session, storeOptionsOf(args)));
  const requests = await approvals.list({ sessionId, limit: args.count("limit") });
  if (args.has("json")) return printJson(requests, 2);
  if (requests.length === 0) return print("Nothing waits for an answer.");
  printTable(
    ["REQUEST", "ASKED", "TOOL", "ABOUT"],
    requests.map((request) => [request.id, ago(request.createdAt), request.toolName, gistOf(request)]),
  );
  print(paint.dim("\nRead one in full: assent approvals show REQUEST"));
}

function show({ request, ending }: StoredRequest): void {
  const answered = ending?.outcome === "answered" && `${ending.answer.behavior}${ending.by ? ` by ${ending.by}` : ""}`;
  const facts = [
    ["Request", request.id],
    ["Session", request.sessionId],
    ["Folder", request.cwd],
    ["Task", request.task],
    [
      "Status",
      ending ? `${answered || ending.outcome}, ${ago(ending.at)}` : `waiting, asked ${ago(request.createdAt)}`,
    ],
    ...(request.expiresAt && !ending ? [["Expires", new Date(request.expiresAt).toISOString()]] : []),
    ...request.suggestions.map((rule) => ["Suggested", rule]),
  ];
  process.stdout.write(`${columns(facts).join("\n")}\n\n${describeRequest(request, process.stdout)}`);
}

/** Every answer is worked out before the first is given, so a slip in one argument answers nothing. */
async function settle(approvals: Approvals, answers: [ApprovalRequest, Answer][], args: Arguments): Promise<number> {
  const by = args.text("by") || accountName();
  const sessions = new Set<string>();
  let code: number = EXIT.done;
  for (const [request, answer] of answers) {
    try {
      // The grant that came with an earlier one of these answers may have allowed this request too.
      const granted = sessions.size > 0 && (await approvals.get(request.id))?.ending?.outcome === "granted";
      if (!granted || answer.behavior !== "allow") await approvals.answer(request.id, answer, { by });
      const verb =
        answer.behavior === "deny" ? "Denied" : request.toolName === "AskUserQuestion" ? "Answered" : "Allowed";
      print(`${verb} ${visibleLine(request.toolName)} ${gistOf(request)}${args.has("input") ? ", with changes" : ""}`);
      if (answer.behavior === "allow" && answer.remember && !granted) {
        print(`Granted ${visibleLine(answer.remember.rules.join(", "))} for the ${answer.remember.scope}`);
      }
      sessions.add(request.sessionId);
    } catch (error) {
      warn(`assent: ${messageOf(error)}`);
      code = EXIT.failed;
    }
  }
  const flags = visibleLine(nextStepFlags(storeOptionsOf(args)));
  for (const id of sessions) print(paint.dim(`If it is parked, carry on with: assent resume ${id}${flags}`));
  return code;
}

async function answerOne(approvals: Approvals, args: Arguments): Promise<number> {
  const [id = "", ...choices] = args.words;
  const { request, ending } = await find(approvals, id);
  if (choices.length > 0 || ending || !hasTerminal())
    return settle(approvals, [[request, answering(request, choices)]], args);
  const { askPerson } = await import("../terminal/dialogs.ts");
  const answer = await askPerson(request, { input: process.stdin, output: process.stdout });
  // Ctrl-C leaves this command; the request waits on.
  if (answer.behavior === "deny" && answer.interrupt) return EXIT.interrupted;
  return settle(approvals, [[request, answer]], args);
}

export async function run(args: Arguments): Promise<number> {
  const action = actionOf(args, Object.keys(FLAGS_OF) as (keyof typeof FLAGS_OF)[]);
  const stray = Object.values(FLAGS_OF)
    .flat()
    .find((flag) => args.has(flag) && !FLAGS_OF[action].includes(flag));
  if (stray) throw new UsageError(`--${stray} does not go with ${action}.`);
  if (action !== "list" && args.words.length === 0)
    throw new UsageError("Name the request. assent approvals lists them.");

  if (args.has("input")) args.atMost(1, "--input changes one request.");

  const approvals = await openApprovals(storeOptionsOf(args));
  try {
    if (action === "answer") return await answerOne(approvals, args);
    if (action === "list") await list(approvals, args);
    else if (action === "show") {
      const stored = await find(approvals, args.atMost(1)[0] as string);
      if (args.has("json")) printJson({ ...stored.request, ending: stored.ending }, 2);
      else show(stored);
    } else {
      const answers: [ApprovalRequest, Answer][] = [];
      for (const id of new Set(args.words)) {
        const { request } = await find(approvals, id);
        answers.push([request, action === "allow" ? allowing(request, args) : denying(args)]);
      }
      return await settle(approvals, answers, args);
    }
    return EXIT.done;
  } finally {
    await approvals.close();
  }
}
