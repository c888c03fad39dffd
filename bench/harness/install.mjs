// What the benchmark installs from npm and PyPI, outside the checkout.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const PEERS = {
  claude: { title: "Claude Agent SDK", packages: { "@anthropic-ai/claude-agent-sdk": "0.3.362" } },
  pi: { title: "pi", packages: { "@earendil-works/pi-coding-agent": "1.12.0" } },
  openai: { title: "OpenAI Agents", packages: { "@openai/agents": "0.20.0", zod: "4.7.4" } },
  vercel: { title: "Vercel AI", packages: { ai: "7.1.27", "@ai-sdk/anthropic": "4.0.129", zod: "4.7.4" } },
};

/** Gives a folder that `install` has filled, now or in an earlier run. */
function cached(specs, install) {
  const folder = join(tmpdir(), `assent-bench-cache-${process.getuid()}`, specs.join("+").replace(/[^\w.+-]/g, "_"));
  const done = join(folder, "done");
  if (!existsSync(done)) {
    console.error(`Installing ${specs.join(" ")}`);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    install(folder, (command, ...args) => execFileSync(command, args, { cwd: folder, stdio: [0, 2, 2] }));
    writeFileSync(done, "");
  }
  return folder;
}

/** Gives a `node_modules` that holds these packages. */
export function installed(packages) {
  const specs = Object.entries(packages).map(([name, version]) => `${name}@${version}`);
  const project = cached(specs, (folder, run) => {
    writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, dependencies: packages }));
    run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund");
  });
  return join(project, "node_modules");
}

/** Gives a virtual environment of `python3` that meets this requirement. */
export function pythonWith(requirement) {
  const version = execFileSync("python3", ["--version"], { encoding: "utf8" }).trim();
  return cached([version, requirement], (folder, run) => {
    run("python3", "-m", "venv", folder);
    run(join(folder, "bin/python"), "-m", "pip", "install", "--quiet", requirement);
  });
}

export function bytesUnder(folder) {
  const sizes = readdirSync(folder, { withFileTypes: true }).map((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? bytesUnder(path) : lstatSync(path).size;
  });
  return sizes.reduce((sum, size) => sum + size, 0);
}
