import type { CortexCodeEvent, SDKResultMessage } from "../core/events.ts";
import { type CortexCodeSession, createSession, type SessionOptions } from "../index.ts";
import { EXIT } from "./output.ts";

export type Start = (session: CortexCodeSession) => Promise<void>;

/** A failure outranks parking, which outranks a request that found nobody. */
function exitCodeOf(results: readonly SDKResultMessage[]): number {
  const unanswered = (result: SDKResultMessage): string[] =>
    result.permission_denials.flatMap((denial) =>
      result.unanswered?.includes(denial.tool_use_id) ? denial.tool_name : [],
    );
  // A question or a plan that nobody can answer ends the turn with an error, though nothing broke.
  const stoppedToAsk = (result: SDKResultMessage): boolean =>
    unanswered(result).some((tool) => tool === "AskUserQuestion" || tool === "ExitPlanMode");
  if (results.some((result) => result.is_error && !stoppedToAsk(result))) return EXIT.failed;
  if (results.at(-1)?.subtype === "approval_pending") return EXIT.parked;
  return results.some((result) => unanswered(result).length > 0) ? EXIT.unanswered : EXIT.done;
}

/** A session that belongs to this process: its events are shown, and the process's signals act on it. */
export class Driver {
  readonly session: CortexCodeSession;
  readonly #reading: Promise<void>;
  #results: SDKResultMessage[] = [];
  #interrupted = false;
  /** The exit code, once something has told the process to go. */
  #ended: number | undefined;

  private constructor(session: CortexCodeSession, show: (event: CortexCodeEvent) => void) {
    this.session = session;
    this.#reading = (async () => {
      for await (const event of session.stream()) {
        if (event.type === "result") this.#results.push(event);
        show(event);
      }
    })();
  }

  /** Opens a session for as long as `use` runs. */
  static async open(
    options: SessionOptions,
    show: (event: CortexCodeEvent) => void,
    use: (driver: Driver) => Promise<number>,
  ): Promise<number> {
    const driver = new Driver(await createSession(options), show);
    // Closing, unlike an interrupt, leaves a waiting request stored, so the turn can be resumed.
    const end = (code: number) => (): void => {
      driver.#ended ??= code;
      void driver.session.close();
    };
    const listeners = [
      [process, "SIGINT", () => driver.interrupt()],
      [process, "SIGHUP", end(129)],
      [process, "SIGTERM", end(143)],
      [process.stdout, "error", end(141)],
    ] as [NodeJS.EventEmitter, string, () => void][];
    for (const [emitter, name, listener] of listeners) emitter.on(name, listener);
    try {
      return await Promise.race([use(driver), driver.#reading.then(() => EXIT.failed)]).then(
        (code) => driver.#ended ?? code,
        (error) => driver.#ended ?? Promise.reject(error),
      );
    } finally {
      await driver.session.close();
      await driver.#reading;
      for (const [emitter, name, listener] of listeners) emitter.off(name, listener);
    }
  }

  /** The first call ends the turn. A second within the same turn does not wait for that. */
  interrupt(): void {
    if (this.#interrupted) process.exit(EXIT.interrupted);
    this.#interrupted = true;
    void this.session.interrupt();
  }

  get interrupted(): boolean {
    return this.#interrupted;
  }

  /** Starts work and waits until all of it has been shown. Resolves to its exit code. */
  async run(start: Start): Promise<number> {
    this.#results = [];
    this.#interrupted = false;
    await start(this.session);
    await this.session.idle();
    await new Promise(setImmediate);
    return this.#interrupted ? EXIT.interrupted : exitCodeOf(this.#results);
  }
}
