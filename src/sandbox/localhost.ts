import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { connect, createServer, type Socket } from "node:net";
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

const socketName = (): string => `${uuid().slice(0, 8)}.sock`;

const LOOPBACKS = { tcp: "127.0.0.1", tcp6: "[::1]" };

/** The loopback address of the family in which something listens on this port, in the network of a process. */
export async function listeningAt(pid: number, port: number): Promise<string | undefined> {
  const listener = new RegExp(`:${port.toString(16).padStart(4, "0")} 0+:0000 0A `, "i");
  for (const [table, address] of Object.entries(LOOPBACKS)) {
    if (listener.test(await readFile(`/proc/${pid}/net/${table}`, "latin1").catch(() => ""))) return address;
  }
  return undefined;
}

/**
 * A network with nothing but loopback, which a session's commands share, so that one can serve the next.
 * The runtime would give each command its own. Every way in or out is a Unix socket that commands cannot open.
 */
export class Localhost {
  readonly #parts: LinuxParts;
  readonly #folder: string;
  readonly #family = new ProcessFamily();
  readonly #forwarded = new Map<number, Promise<unknown>>();
  readonly #entrances = new Map<string, Promise<string>>();
  /** The relay to the proxy, whose process holds the network. */
  readonly #holder: Promise<number>;
  #alive = true;

  constructor(parts: LinuxParts, folder: string, toProxy: Accept) {
    this.#parts = parts;
    this.#folder = folder;
    const apart: Line = [parts.bwrap, "--unshare-user", "--unshare-net", "--dev-bind", "/", "/", "--"];
    const ended = (): void => {
      this.#alive = false;
    };
    this.#holder = this.#exit(apart, PROXY_PORT, toProxy, ended);
    this.#holder.catch(ended);
  }

  get alive(): boolean {
    return this.#alive;
  }

  /** The words that run a program in this network. */
  async entry(): Promise<Line> {
    return [this.#parts.nsenter, `--target=${await this.#holder}`, "--user", "--net", "--preserve-credentials", "--"];
  }

  /** Hands over the connections to a port that the host serves. If a command has that port already, it keeps it. */
  async forward(port: number, accept: Accept): Promise<void> {
    if (!this.#forwarded.has(port) && !(await listeningAt(process.pid, port))) return;
    const entry = await this.entry();
    const free = (): void => void this.#forwarded.delete(port);
    if (!this.#forwarded.has(port)) this.#forwarded.set(port, this.#exit(entry, port, accept, free).catch(free));
    await this.#forwarded.get(port);
  }

  /** A connection to the command that serves this port, if one does. */
  async reach(host: string, port: number): Promise<Socket | undefined> {
    const isRelay = port === PROXY_PORT || this.#forwarded.has(port);
    const address = !isRelay && (await listeningAt(await this.#holder, port));
    if (!address) return undefined;
    const target = `TCP:${host === "localhost" ? address : host}:${port}`;
    if (!this.#entrances.has(target)) this.#entrances.set(target, this.#entrance(target));
    return connect({ path: await (this.#entrances.get(target) as Promise<string>), allowHalfOpen: true });
  }

  async close(): Promise<void> {
    await this.#holder.catch(() => {});
    await this.#family.close();
  }

  async #entrance(target: string): Promise<string> {
    const name = socketName();
    await this.#relay(await this.entry(), `UNIX-LISTEN:${name}`, target, () => this.#entrances.delete(target));
    return join(this.#folder, name);
  }

  async #exit(line: Line, port: number, accept: Accept, onEnd: () => void): Promise<number> {
    const name = socketName();
    const server = createServer({ allowHalfOpen: true }, (socket) => accept(socket.unref())).unref();
    await once(server.listen(join(this.#folder, name)), "listening");
    return this.#relay(line, `TCP4-LISTEN:${port},reuseaddr`, `UNIX-CONNECT:${name}`, () => {
      server.close();
      onEnd();
    });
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
