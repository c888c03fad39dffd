import { pipeline } from "node:stream";
import type { Authorize } from "../core/tool.ts";
import type { Confinement } from "../policy/confinement.ts";
import { Localhost } from "./localhost.ts";
import { Passage } from "./passage.ts";
import type { GateProxy } from "./proxy.ts";
import type { LinuxParts } from "./requirements.ts";

/** The commands of a session that share a localhost, and their ways out. */
export class Network {
  /** Undefined on macOS, where the runtime leaves commands the host's loopback, less the right to use it. */
  readonly localhost: Localhost | undefined;
  readonly #proxy: GateProxy;
  readonly #running: Passage[] = [];

  constructor(proxy: GateProxy, linux: LinuxParts | undefined, folder: string) {
    this.#proxy = proxy;
    this.localhost = linux && new Localhost(linux, folder, (socket) => proxy.accept(socket));
  }

  /** Brings in the host's ports that rules name, for any protocol. They pass the gate of the newest command. */
  async forward(confinement: Confinement): Promise<void> {
    for (const { host, port } of confinement.loopbackPorts()) {
      await this.localhost?.forward(port, async (client) => {
        client.on("error", () => {});
        const connecting = this.#running.at(-1)?.connect(new URL(`http://${host}:${port}`));
        const server = await connecting?.catch(() => undefined);
        if (server) pipeline(client, server, client, () => {});
        else client.destroy();
      });
    }
  }

  admit(authorize: Authorize): Passage {
    const passage = new Passage(authorize, this.localhost);
    this.#running.push(passage);
    this.#proxy.admit(passage);
    return passage;
  }

  dismiss(passage: Passage): void {
    this.#running.splice(this.#running.indexOf(passage), 1);
    this.#proxy.dismiss(passage);
  }
}
