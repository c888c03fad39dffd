import type { Agent } from "node:http";
import type { Environment } from "../core/environment.ts";

export interface HttpProxy {
  agent: Agent;
  /** For messages: it has no password in it. */
  host: string;
}

/** The proxy that the environment names for `url`, unless `NO_PROXY` exempts it. */
export async function proxyFor(url: URL, env: Environment): Promise<HttpProxy | undefined> {
  const variable = `${url.protocol.slice(0, -1)}_proxy`;
  const setting = env.get(variable) ?? env.get(variable.toUpperCase());
  if (!setting || isExempt(url, `${env.get("no_proxy") ?? ""},${env.get("NO_PROXY") ?? ""}`)) return undefined;

  const proxy = URL.parse(setting.includes("://") ? setting : `http://${setting}`);
  if (!proxy || !/^https?:$/.test(proxy.protocol)) {
    throw new Error(`${variable.toUpperCase()} must be an http:// or https:// URL.`);
  }
  const { proxyAgent } = await import("./proxy-agent.ts");
  return { agent: proxyAgent(proxy, url), host: proxy.host };
}

/** An entry is `*`, a range of addresses, or a host with an optional port. A host stands for its subdomains too. */
function isExempt(url: URL, list: string): boolean {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const hostAndPort = `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}`;
  return list.split(/[\s,]+/).some((entry) => {
    if (entry.includes("/")) return isInRange(host, entry);
    const suffix = `.${entry.toLowerCase().replace(/^\*?\./, "")}`;
    return entry === "*" || (entry && [host, url.hostname, hostAndPort].some((name) => `.${name}`.endsWith(suffix)));
  });
}

/** As in curl, a name is not looked up, and an entry that is no range matches nothing. */
function isInRange(host: string, range: string): boolean {
  const { BlockList, isIP } = process.getBuiltinModule("net");
  const [, start = "", bits] = /^(.+)\/(\d+)$/.exec(range) ?? [];
  const version = isIP(start);
  if (!version || version !== isIP(host) || Number(bits) > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const addresses = new BlockList();
  addresses.addSubnet(start, Number(bits), family);
  return addresses.check(host, family);
}
