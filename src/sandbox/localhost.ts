import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { connect, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { uuid } from "../core/ids.ts";
import { ProcessFamily } from "../workspace/processes.ts";
import type { Line } from "./bwrap-line.ts";
import type { LinuxParts } from "./requirements.ts";

/** Where the runtime's variables say that the proxy is. */
const PROXY_PORT = 3128;
/** By default socat gives a reply half a second once the request has ended. */
const PATIENT = ["-t", "600"];

type Accept = (socket: Socket) => void;

/** Whether anything listens on this port in the network of a process. */
export async function isListening(pid: number, port: number): Promise<boolean> {
  const listener = new RegExp(`:${port.toString(16).padStart(4, "0")} 0+:0000 0A `, "i");
  const tables = ["tcp", "tcp6"].map((name) => readFile(`/proc/${pid}/net/${name}`, "latin1").catch(() => ""));
  return (await Promise.all(tables)).some((table) => listener.test(table));
}

/**
 * A network with nothing but loopback, which a session's commands share, so that one can serve the next.
 * The runtime would give each command its own. Every way in or out is a Unix socket that commands cannot open.
 */
export class Localhost {
  readonly #parts: LinuxParts;
  readonly #folder: string;
  readonly #family = new ProcessFamily();
  readonly #servers: Server[] = [];
  readonly #forwarded = new Map<number, Promise<unknown>>();
  readonly #entrances = new Map<string, Promise<string>>();
  /** The relay to the proxy, whose process holds the network. */
  readonly #holder: Promise<number>;
  #alive = true;

  constructor(parts: LinuxParts, folder: string, toProxy: Accept) {
    this.#parts = parts;
    this.#folder = folder;
    const apart: Line = [parts.bwrap, "--unshare-user", "--unshare-net", "--dev-bind", "/", "/", "--"];
    this.#holder = this.#exit(apart, PROXY_PORT, toProxy, () => {
      this.#alive = false;
    });
  }

  get alive(): boolean {
    return this.#alive;
  }

  /** The words that run a program in this network. */
  async entry(): Promise<Line> {
    return [this.#parts.nsenter, `--target=${await this.#holder}`, "--user", "--net", "--preserve-credentials", "--"];
  }

  /** Hands over the connections to a port. If a command has that port already, it keeps it. */
  async forward(port: number, accept: Accept): Promise<void> {
    const entry = await this.entry();
    if (!this.#forwarded.has(port)) {
      const relay = this.#exit(entry, port, accept, () => this.#forwarded.delete(port));
      this.#forwarded.set(
        port,
        relay.catch(() => {}),
      );
    }
    await this.#forwarded.get(port);
  }

  /** A connection to the command that serves this port, if one does. */
  async reach(address: string, port: number): Promise<Socket | undefined> {
    const isRelay = port === PROXY_PORT || this.#forwarded.has(port);
    if (isRelay || !(await isListening(await this.#holder, port))) return undefined;
    const target = `TCP:${address}:${port}`;
    if (!this.#entrances.has(target)) this.#entrances.set(target, this.#entrance(target));
    return connect({ path: await (this.#entrances.get(target) as Promise<string>), allowHalfOpen: true });
  }

  async close(): Promise<void> {
    await this.#holder.catch(() => {});
    await this.#family.close();
    for (const server of this.#servers) server.close();
  }

  #socketName(): string {
    return `${uuid().slice(0, 8)}.sock`;
  }

  async #entrance(target: string): Promise<string> {
    const name = this.#socketName();
    await this.#relay(await this.entry(), `UNIX-LISTEN:${name}`, target, () => this.#entrances.delete(target));
    return join(this.#folder, name);
  }

  async #exit(line: Line, port: number, accept: Accept, onEnd: () => void): Promise<number> {
    const name = this.#socketName();
    const server = createServer({ allowHalfOpen: true }, (socket) => accept(socket.unref())).unref();
    this.#servers.push(server);
    await once(server.listen(join(this.#folder, name)), "listening");
    return this.#relay(line, `TCP4-LISTEN:${port},reuseaddr`, `UNIX-CONNECT:${name}`, onEnd);
  }

  /** Gives the relay's process id, once it listens. */
  #relay([file, ...args]: Line, from: string, to: string, onEnd: () => void): Promise<number> {
    return new Promise((resolve, reject) => {
      let said: string | undefined = "";
      const running = this.#family.start({
        file,
        args: [...args, this.#parts.socat, "-d", "-d", ...PATIENT, `${from},fork,backlog=128`, to],
        cwd: this.#folder,
        env: {},
        onOutput(chunk) {
          if (said === undefined) return;
          said += chunk;
          const pid = /\[(\d+)\] N listening on/.exec(said)?.[1];
          if (!pid) return;
          said = undefined;
          running.unref();
          resolve(Number(pid));
        },
      });
      void running.exited.then(() => {
        onEnd();
        reject(new Error(`a relay of its network stopped (${said?.trim()})`));
      });
    });
  }
}
