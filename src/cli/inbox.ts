import { serveInbox } from "../inbox/index.ts";
import type { Arguments } from "./arguments.ts";
import { storeOptionsOf } from "./flags.ts";
import { EXIT, print, warn } from "./output.ts";

export async function run(args: Arguments): Promise<number> {
  args.atMost(0);
  const inbox = await serveInbox({
    ...storeOptionsOf(args),
    port: args.count("port", 0),
    host: args.text("host"),
  });
  const stopped = new Promise((resolve) => process.once("SIGINT", resolve).once("SIGTERM", resolve));
  warn("The inbox is open. Whoever has this link can answer requests. Ctrl-C stops it.");
  print(inbox.url);
  await stopped;
  await inbox.close();
  return EXIT.done;
}
