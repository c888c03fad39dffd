const BAR = 24;
const REDRAW_MS = 200;

export const sizeOf = (bytes: number): string =>
  bytes < 1e9 ? `${Math.ceil(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;

/** Shows a download's progress: as a bar where standard error is a terminal, else as a warning for each tenth. */
export function progress(total: number, warn: (text: string) => void): (done: number) => void {
  const words = (done: number): string => `${Math.floor((100 * done) / total)}% of ${sizeOf(total)}`;
  if (!process.stderr.isTTY || process.env.TERM === "dumb") {
    let told = 0;
    return (done) => {
      const tenths = Math.floor((10 * done) / total);
      if (tenths > told) warn(`Downloaded ${words(done)}.`);
      told = tenths;
    };
  }
  let drawnAt = Date.now();
  let up = "";
  return (done) => {
    if (Date.now() - drawnAt < REDRAW_MS && done < total) return;
    drawnAt = Date.now();
    const bar = "█".repeat(Math.floor((BAR * done) / total)).padEnd(BAR, "░");
    // The cursor rests below the bar, where a spinner may be drawn.
    process.stderr.write(`${up}\r\x1b[K${bar} ${words(done)}\n`);
    up = "\x1b[A";
  };
}
