// The bare loop, with the file calls that a session's guarantees need and a request of Assent's size, but no logic.
import { bareLoop } from "./floor.mjs";

const fs = process.getBuiltinModule("fs");
const { dirname } = process.getBuiltinModule("path");
const [home, cwd] = [process.env.HOME, process.cwd()];
const root = `${home}/.assent`;
for (const folder of ["locks", "drafts", "sessions"]) fs.mkdirSync(`${root}/${folder}`, { recursive: true });
fs.writeFileSync(`${root}/holder`, `${process.pid}`);
const OPENING = Buffer.from(`{"system":"${"x".repeat(8500)}",`);
const line = (fact) => `${JSON.stringify(fact)}\n`;
let serial = 0;

/** Rules may have changed since the last session, and links may lead elsewhere. */
function lookAround() {
  const settings = [`${root}/mcp.json`, `${root}/settings.json`, `${root}/agents`, `${cwd}/.assent`];
  for (const path of [cwd, cwd.toUpperCase(), ...settings]) fs.lstatSync(path, { throwIfNoEntry: false });
  for (const path of [cwd, home, root]) fs.realpathSync.native(path);
  for (let folder = cwd; folder !== "/"; folder = dirname(folder)) fs.existsSync(`${folder}/.git`);
  fs.existsSync(`${cwd}/AGENTS.md`);
}

export default bareLoop(() => {
  lookAround();
  const id = `${process.pid}-${serial++}`;
  const [lock, draft, path] = ["locks", "drafts", "sessions"].map((folder) => `${root}/${folder}/${id}`);
  fs.linkSync(`${root}/holder`, lock);
  // A log gets its name only once it has its header.
  const log = fs.openSync(draft, "a");
  fs.writeSync(log, line({ id, cwd }));
  fs.linkSync(draft, path);
  fs.unlinkSync(draft);
  function append(fact) {
    // Another writer would show in the size.
    fs.fstatSync(log);
    fs.writeSync(log, line(fact));
  }
  append({ type: "queued" });
  return {
    append,
    close() {
      append({ type: "turn_end" });
      fs.closeSync(log);
      fs.readFileSync(lock, "utf8");
      fs.unlinkSync(lock);
    },
  };
}, OPENING);
