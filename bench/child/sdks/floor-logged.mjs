// The bare loop, and the least that must reach the disk for a session to be held, resumed and answered from elsewhere.
import { bareLoop } from "./floor.mjs";

const fs = process.getBuiltinModule("fs");
const root = process.env.HOME;
for (const folder of ["locks", "pending", "settled"]) fs.mkdirSync(`${root}/${folder}`, { recursive: true });
let serial = 0;

export default bareLoop(() => {
  const id = `${process.pid}-${serial++}`;
  const log = fs.openSync(`${root}/${id}`, "ax");
  fs.linkSync(`${root}/${id}`, `${root}/locks/${id}`);
  const append = (fact) => fs.writeSync(log, `${JSON.stringify(fact)}\n`);
  return {
    append,
    async asked(call, answer) {
      const name = `${id}-${call.id}`;
      const request = fs.openSync(`${root}/pending/${name}`, "ax");
      fs.writeSync(request, `${JSON.stringify(call)}\n`);
      await answer();
      fs.writeSync(request, "allow\n");
      fs.closeSync(request);
      fs.renameSync(`${root}/pending/${name}`, `${root}/settled/${name}`);
      append({ started: call.id });
      if (call.name === "Bash") await new Promise((resolve) => fs.fsync(log, resolve));
    },
    close() {
      fs.closeSync(log);
      fs.unlinkSync(`${root}/locks/${id}`);
    },
  };
});
