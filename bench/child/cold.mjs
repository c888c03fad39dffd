// A one-tool turn, and nothing else: the parent times this process.
import { reportIn, script } from "./script.mjs";

const { default: turn } = await import(`./sdks/${process.argv[2]}.mjs`);
const { text, close } = await turn(script("read", 1), { approve: async () => {} });
process.stdout.write(`${JSON.stringify(reportIn(text))}\n`);
await close?.();
process.exit();
