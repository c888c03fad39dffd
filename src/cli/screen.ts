import { paint } from "./output.ts";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

/** Standard output while the agent works: text, a sign of life below it, and silence while a menu is open. */
export class Screen {
  #midLine = false;
  #holds = 0;
  #held: string[] = [];
  #spinnerShown = false;

  write(text: string): void {
    if (text === "") return;
    this.#midLine = !text.endsWith("\n");
    if (this.#holds > 0) this.#held.push(text);
    else {
      this.#erase();
      process.stdout.write(text);
    }
  }

  endLine(): void {
    if (this.#midLine) this.write("\n");
  }

  line(text = ""): void {
    this.endLine();
    this.write(`${text}\n`);
  }

  /** What is written while `dialog` runs appears after it. */
  async hold<Result>(dialog: () => Result | Promise<Result>): Promise<Result> {
    // The events that led to the dialog are still on their way.
    await new Promise(setImmediate);
    this.endLine();
    this.#erase();
    this.#holds++;
    try {
      return await dialog();
    } finally {
      if (--this.#holds === 0) this.write(this.#held.splice(0).join(""));
    }
  }

  async busy<Result>(work: () => Promise<Result>): Promise<Result> {
    let ticks = 0;
    const draw = (): void => {
      if (this.#holds > 0 || this.#midLine) return;
      const frame = FRAMES[ticks++ % FRAMES.length];
      process.stdout.write(`\r${paint.dim(`${frame} working (Ctrl-C interrupts)`)}`);
      this.#spinnerShown = true;
    };
    const spinner = process.env.TERM === "dumb" ? undefined : setInterval(draw, 120).unref();
    const tidy = (): void => {
      clearInterval(spinner);
      this.#erase();
      this.endLine();
    };
    // A second Ctrl-C leaves without unwinding.
    process.on("exit", tidy);
    try {
      return await work();
    } finally {
      process.off("exit", tidy);
      tidy();
    }
  }

  #erase(): void {
    if (this.#spinnerShown) process.stdout.write("\r\x1b[K");
    this.#spinnerShown = false;
  }
}
