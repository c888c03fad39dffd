import { mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Environment } from "../core/environment.ts";
import { messageOf } from "../core/errors.ts";
import { uuid } from "../core/ids.ts";
import type { CommandOptions, CommandTerms, RunningCommand, Shell } from "../core/tool.ts";
import { Confinement } from "../policy/confinement.ts";
import { shellEnvironment } from "../workspace/host-shell.ts";
import { ProcessFamily } from "../workspace/processes.ts";
import { disarmNew, undoDenied } from "./aftermath.ts";
import { amendedLine } from "./bwrap-line.ts";
import { cacheFolder, cacheVariables } from "./caches.ts";
import { Network } from "./network.ts";
import { Placeholders } from "./placeholders.ts";
import { type Profile, profileOf, type Scene, sceneOf, treesOf } from "./profile.ts";
import type { Parts } from "./requirements.ts";
import type { Runtime } from "./runtime.ts";
import { linuxVariables } from "./scripts.ts";
import { Services } from "./services.ts";
import { Symptoms } from "./symptoms.ts";

type StartOptions = CommandOptions & CommandTerms;

interface Setting {
  cwd: string;
  env: Environment;
  parts: Parts;
  autoAllow: boolean;
}

/** Runs each command of one session under a profile made from the rules and the disk as they then are. */
export class ConfinedShell implements Shell {
  readonly #setting: Setting;
  readonly #services: Services;
  readonly #family = new ProcessFamily();
  readonly #name = uuid().slice(0, 8);
  /** Each settles once a command has ended and been cleared up after. */
  readonly #unfinished = new Set<Promise<unknown>>();
  readonly #networks = new Map<string, Network>();
  #temp: string | undefined;
  #closed = false;

  constructor(setting: Setting) {
    this.#setting = setting;
    this.#services = Services.join(setting.parts);
  }

  start(command: string, options: StartOptions): Promise<RunningCommand> {
    const placeholders = new Placeholders();
    const started = this.#launch(command, options, placeholders).catch((error: unknown) => {
      placeholders.release();
      options.signal.throwIfAborted();
      throw new Error(`The command did not run, since the sandbox could not be set up: ${messageOf(error)}.`);
    });
    const over: Promise<unknown> = started
      .then(({ exited }) => exited)
      .catch(() => {})
      .finally(() => this.#unfinished.delete(over));
    this.#unfinished.add(over);
    return started;
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    await this.#family.close();
    await Promise.all(this.#unfinished);
    await Promise.all([...this.#networks.values()].map(({ localhost }) => localhost?.close()));
    if (this.#temp) await rm(this.#temp, { recursive: true, force: true }).catch(() => {});
    await this.#services.leave();
  }

  async #launch(command: string, options: StartOptions, placeholders: Placeholders): Promise<RunningCommand> {
    const { cwd, env, parts, autoAllow } = this.#setting;
    const { rules, readOnly } = options;
    const services = this.#services;
    const confinement = new Confinement(options, autoAllow);
    const trees = treesOf(confinement, rules.places);
    const look = async (): Promise<Scene> =>
      sceneOf(await services.findings(trees, confinement.restrictions), rules.places);

    const [runtime, before] = await Promise.all([services.runtime(), look()]);
    const profile = profileOf(confinement, rules.places, before, { readOnly, placeholders });
    const own = this.#ownFolders(runtime, rules.places.cwd.realPath);
    const mounts = {
      writable: [...profile.writable, ...own.writable],
      // In a project's node_modules, the runtime's programs would be the command's to replace.
      readOnly: [...profile.readOnly, dirname(dirname(parts.runtime))],
      hidden: [...profile.hidden, ...own.hidden],
    };
    // A server would lend its rights to whoever can reach it, so plan mode and stricter agents are kept apart.
    const network = this.#network(`${runtime.folder} ${readOnly} ${confinement.key}`, runtime);
    const [line, entry] = await Promise.all([
      runtime.lineFor(mounts),
      network.localhost?.entry(),
      network.forward(confinement),
    ]);
    const [file, ...args] = entry ? amendedLine(line, mounts, entry) : line;
    if (this.#closed) throw new Error("the session is closed");
    options.signal.throwIfAborted();

    const { roots, home } = rules.places;
    const { targets } = before;
    const settle = runtime.insure({
      trees,
      places: { roots, home },
      profile,
      targets,
      placeholders: placeholders.held,
    });
    const passage = network.admit(options.authorize);
    const symptoms = new Symptoms(profile);
    const running = this.#family.start({
      file,
      args,
      cwd,
      env: {
        ...shellEnvironment(env),
        ...own.variables,
        ...(parts.linux && linuxVariables({ profile, linux: parts.linux, env, shared: runtime.shared })),
        PWD: cwd,
        ASSENT_COMMAND: command,
        ASSENT_PROXY_TOKEN: passage.token,
      },
      onOutput(chunk) {
        symptoms.read(chunk);
        options.onOutput(chunk);
      },
    });

    let background = false;
    const exited = running.exited.then(async (exit) => {
      network.dismiss(passage);
      const swept = await look().then(
        (after) => [
          ...disarmNew(targets, after, profile),
          ...undoDenied({ before, after, profile, restrictions: confinement.restrictions, background }),
        ],
        (error: unknown) => [`Warn the user: the sandbox could not check what was left behind (${messageOf(error)}).`],
      );
      placeholders.release();
      settle();
      const note = [...passage.refusals.values(), ...swept, ...symptoms.notes(exit.code !== 0)].join("\n");
      return note ? { ...exit, note } : exit;
    });
    const unref = (): void => {
      background = true;
      running.unref();
    };
    return { ...running, exited, unref };
  }

  #network(key: string, runtime: Runtime): Network {
    const known = this.#networks.get(key);
    if (known && known.localhost?.alive !== false) return known;
    void known?.localhost?.close();
    const network = new Network(this.#services.proxy, this.#setting.parts.linux, runtime.folder);
    this.#networks.set(key, network);
    return network;
  }

  /** The session's temporary folder and the workspace's cache. Those of others lie beside them, and are hidden. */
  #ownFolders(runtime: Runtime, cwd: string): Omit<Profile, "readOnly"> & { variables: Record<string, string> } {
    const { env } = this.#setting;
    const temp = join(runtime.folder, this.#name);
    this.#temp = temp;
    mkdirSync(temp, { recursive: true, mode: 0o700 });
    const cache = cacheFolder(env, cwd);
    return {
      writable: cache ? [temp, cache] : [temp],
      hidden: cache ? [dirname(runtime.folder), dirname(cache)] : [dirname(runtime.folder)],
      variables: { ...cacheVariables(env, cache ?? join(temp, "cache")), ASSENT_TEMP: temp },
    };
  }
}
