import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The licence of each package that one of the bundle's `inputs` came from. */
export function notices(root, inputs) {
  const folders = new Set(inputs.flatMap((input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const sections = [...folders].sort().map((relative) => {
    const folder = join(root, relative);
    const { name, version, license, author } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const texts = readdirSync(folder)
      .filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
      .map((file) => readFileSync(join(folder, file), "utf8").trim());
    const body = texts.join("\n\n") || `Licensed under ${license} by ${author?.name ?? author}.`;
    return `## ${name} ${version} (${license})\n\n${body}\n`;
  });
  return `# Bundled libraries\n\n${sections.join("\n")}`;
}
