import type { Extent, Restrictions } from "../policy/confinement.ts";
import { GateProxy } from "./proxy.ts";
import type { Parts } from "./requirements.ts";
import { Runtime } from "./runtime.ts";
import { type Finding, Survey } from "./survey.ts";

const MAX_SURVEYS = 256;

const running = new Map<string, Services>();

/** What the sessions of one process share, from the first confined command until the last of them closes. */
export class Services {
  readonly proxy = new GateProxy();
  readonly #parts: Parts;
  readonly #port = this.proxy.listen();
  readonly #surveys = new Map<string, Survey>();
  #runtime: Runtime | undefined;
  #users = 0;

  private constructor(parts: Parts) {
    this.#parts = parts;
  }

  static join(parts: Parts): Services {
    const key = JSON.stringify(parts);
    const services = running.getOrInsertComputed(key, () => new Services(parts));
    services.#users++;
    return services;
  }

  async leave(): Promise<void> {
    if (--this.#users > 0) return;
    running.delete(JSON.stringify(this.#parts));
    for (const survey of this.#surveys.values()) survey.close();
    await this.#port.catch(() => {});
    this.proxy.close();
    await this.#runtime?.close();
  }

  async runtime(): Promise<Runtime> {
    const port = await this.#port;
    if (this.#runtime?.usable) return this.#runtime;
    void this.#runtime?.close();
    this.#runtime = new Runtime(this.#parts, port);
    return this.#runtime;
  }

  async findings(trees: readonly Extent[], restrictions: Restrictions): Promise<Finding[]> {
    const found = trees.map((tree) => {
      const key = `${tree.path}\0${tree.depth}\0${restrictions.key}`;
      const survey = this.#surveys.get(key) ?? new Survey(tree, restrictions);
      // The map is in order of last use.
      this.#surveys.delete(key);
      this.#surveys.set(key, survey);
      return survey.findings();
    });
    for (const [key, survey] of this.#surveys) {
      if (this.#surveys.size <= MAX_SURVEYS) break;
      this.#surveys.delete(key);
      survey.close();
    }
    return (await Promise.all(found)).flat();
  }
}
