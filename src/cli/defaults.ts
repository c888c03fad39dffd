import { inspectProject, type SessionOptions, sandboxProblem, sessionOptions } from "../index.ts";
import { fullSessionId, latestSessionId } from "./session-id.ts";
import { HOW_TO_TRUST } from "./terms.ts";

/** Options, and why commands are not confined if the default found no sandbox. */
export interface Setup {
  options: SessionOptions;
  sandboxProblem?: string | undefined;
}

/** A project's allows, hooks and MCP servers count once a person has trusted them as they now stand. */
async function trustIn(cwd: string | undefined, mayAsk: boolean): Promise<"needless" | "given" | "lacking"> {
  const project = await inspectProject({ cwd });
  if (project.allow.length + project.hooks.length + project.mcpServers.length === 0) return "needless";
  if (project.trusted) return "given";
  return mayAsk && (await (await import("./trust.ts")).askForTrust(project, cwd)) ? "given" : "lacking";
}

/** Where trust is lacking, the library warns of what it leaves out. */
export async function withTrust(options: SessionOptions, mayAsk: boolean, cwd = options.cwd): Promise<SessionOptions> {
  if (options.settingSources) return options;
  const trust = await trustIn(cwd, mayAsk);
  return trust === "given" ? { ...options, settingSources: ["user", "project", "local"] } : options;
}

/** An earlier conversation brings its own folder, rules and sandbox, so it gets no defaults. */
export async function setUpResumed(flags: SessionOptions & { resume: string }, mayAsk: boolean): Promise<Setup> {
  const options = { ...flags, resume: await fullSessionId(flags.resume, flags) };
  const stored = await sessionOptions(options.resume, { store: options.store, tenant: options.tenant });
  const cwd = options.cwd ?? stored.cwd;
  if (!stored.settingSources || options.settingSources) return { options: await withTrust(options, mayAsk, cwd) };
  // Going on without the project's settings is no way out: that would drop hooks that the session had.
  if (stored.settingSources.some((source) => source !== "user") && (await trustIn(cwd, mayAsk)) === "lacking") {
    throw new Error(
      `This session uses the settings in ${cwd}, which are not trusted as they now stand. To go on, ${HOW_TO_TRUST}.`,
    );
  }
  return { options };
}

/** Lays the command's defaults for people under the flags: reads are allowed, and commands are confined if they can be. */
export async function setUp(flags: SessionOptions, mayAsk: boolean): Promise<Setup> {
  const { continue: latest, ...options } = flags;
  const resume = options.resume ?? (latest && (await latestSessionId(options)));
  if (resume) return setUpResumed({ ...options, resume }, mayAsk);
  const trusted = await withTrust(options, mayAsk);
  const problem = options.sandbox === undefined ? await sandboxProblem(trusted) : undefined;
  return { options: { allowReads: true, sandbox: problem === undefined, ...trusted }, sandboxProblem: problem };
}
