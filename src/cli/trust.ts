import { visibleLine } from "../core/visible.ts";
import { type inspectProject, trustProject } from "../index.ts";
import { framed, scrollNote } from "../terminal/frame.ts";
import { Menus } from "../terminal/menus.ts";
import { paint } from "./output.ts";

type Project = Awaited<ReturnType<typeof inspectProject>>;

export async function askForTrust(project: Project, cwd: string | undefined): Promise<boolean> {
  const parts: [string, string[]][] = [
    ["Allow without asking:", project.allow],
    ["Run as hooks:", project.hooks],
    ["Start as MCP servers:", project.mcpServers],
  ];
  const body = parts.flatMap(([title, items]) =>
    items.length === 0 ? [] : [paint.dim(title), ...items.map((item) => `  ${visibleLine(item)}`)],
  );
  const shown = framed(`The settings in ${visibleLine(cwd ?? process.cwd())} want to`, body, process.stdout);
  process.stdout.write(shown);
  const choices = [
    { value: true, key: "y", label: "Yes, until they change" },
    { value: false, key: "n", label: "No (their deny and ask rules still hold)" },
  ];
  const trusted = await Menus.open({ input: process.stdin, output: process.stdout }, (menus) =>
    menus.one(`Trust them?${scrollNote(shown, process.stdout)}`, choices, 1),
  );
  if (trusted) await trustProject({ cwd, digest: project.digest });
  return trusted === true;
}
