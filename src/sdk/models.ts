import type { Environment } from "../core/environment.ts";
import { type AiSdkModel, type Model, ModelError } from "../core/model.ts";
import type { ModelChoice } from "../log/entries.ts";
import { resolveModel } from "../models/index.ts";

/** A session's models, by the choice that its log holds. */
export class Models {
  /** By identity where it was chosen here, since two model objects may share a name; else by id and name. */
  readonly #known = new Map<ModelChoice | string, Model>();
  readonly #env: Environment;
  readonly #connection: string | undefined;

  constructor(env: Environment, connection: string | undefined) {
    this.#env = env;
    this.#connection = connection;
  }

  /** Rejects with a `ModelError` that says what to set. */
  async choose(model: string | AiSdkModel | undefined): Promise<ModelChoice> {
    const resolved = await resolveModel({ model, connection: this.#connection, env: this.#env });
    const choice = { name: resolved.name, id: resolved.id };
    this.#known.set(choice, resolved).set(keyOf(choice), resolved);
    return choice;
  }

  async get(choice: ModelChoice | undefined): Promise<Model> {
    const key = choice ? keyOf(choice) : "";
    const known = (choice && this.#known.get(choice)) ?? this.#known.get(key);
    if (known) return known;
    // Falling back to the default would send the transcript to a provider that nobody chose.
    if (choice && choice.id === undefined) {
      throw new ModelError(
        "invalid_request",
        `This session ran on the model object "${choice.name}". Pass it again as the "model" option.`,
      );
    }
    const model = await resolveModel({ model: choice?.id, connection: this.#connection, env: this.#env });
    this.#known.set(key, model);
    return model;
  }
}

const keyOf = ({ id, name }: ModelChoice): string => `${id} ${name}`;
