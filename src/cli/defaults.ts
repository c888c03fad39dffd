import { inspectProject, listSessions, type SessionOptions, sandboxProblem, sessionOptions } from "../index.ts";
import { warn } from "./output.ts";

/** Options, and why commands are not confined if the default found no sandbox. */
export interface Setup {
  options: SessionOptions;
  sandboxProblem?: string | undefined;
}

/** A project's allows, hooks and MCP servers count once a person has trusted them as they now stand. */
export async function withTrust(
  options: SessionOptions,
  cwd: string | undefined,
  mayAsk: boolean,
): Promise<SessionOptions> {
  if (options.settingSources) return options;
  const project = await inspectProject({ cwd });
  if (project.trusted || (mayAsk && (await (await import("./trust.ts")).askForTrust(project, cwd)))) {
    return { ...options, settingSources: ["user", "project", "local"] };
  }
  if (!mayAsk) {
    warn(
      "This project's allow rules, hooks and MCP servers are not trusted, so they are left out. " +
        "Review them by running assent here in a terminal, or pass --setting-sources user,project,local.",
    );
  }
  return options;
}

/** An earlier conversation brings its own folder, rules and sandbox, so it gets no defaults. */
export async function setUpResumed(options: SessionOptions & { resume: string }, mayAsk: boolean): Promise<Setup> {
  const { store, tenant } = options;
  const cwd = options.cwd ?? (await sessionOptions(options.resume, { store, tenant })).cwd;
  return { options: await withTrust(options, cwd, mayAsk) };
}

/** Lays the command's defaults for people under the flags: reads are allowed, and commands are confined if they can be. */
export async function setUp(flags: SessionOptions, mayAsk: boolean): Promise<Setup> {
  const { continue: latest, ...options } = flags;
  const { store, tenant, cwd = process.cwd() } = options;
  const resume = options.resume ?? (latest && (await listSessions({ store, tenant, cwd, limit: 1 }))[0]?.id);
  if (resume) return setUpResumed({ ...options, resume }, mayAsk);
  const trusted = await withTrust(options, cwd, mayAsk);
  const problem = options.sandbox === undefined ? await sandboxProblem(trusted) : undefined;
  return { options: { allowReads: true, sandbox: problem === undefined, ...trusted }, sandboxProblem: problem };
}
