// A project's settings: its denies count at once, its allows only once the project is trusted.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createPolicy, inspectProject } from "assent-sdk";

const cwd = mkdtempSync(join(tmpdir(), "assent-settings-"));
mkdirSync(join(cwd, ".assent"));
writeFileSync(
  join(cwd, ".assent", "settings.json"),
  `{
    // Comments and trailing commas are fine.
    "permissions": {
      "allow": ["Bash(npm test:*)"],
      "deny": [{ "rule": "Bash(git push:*)", "reason": "Open a pull request instead." }],
    },
  }`,
);

console.log("Trust would allow:", (await inspectProject({ cwd })).allow);

for (const settingSources of [undefined, ["project"]]) {
  console.log(settingSources ? "Trusted:" : "Not trusted:");
  const policy = await createPolicy({ cwd, settingSources });
  for (const command of ["npm test", "git push"]) {
    console.log(`  ${command}: ${(await policy.check("Bash", { command })).behavior}`);
  }
}
rmSync(cwd, { recursive: true });
