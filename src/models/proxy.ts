import type { Environment } from "../core/environment.ts";
import { ModelError } from "../core/model.ts";
import type { Route } from "./http.ts";

/** The way to `url`: through the proxy that the environment names, unless `NO_PROXY` exempts it. */
export async function routeTo(url: URL, env: Environment): Promise<Route> {
  const variable = `${url.protocol.slice(0, -1)}_proxy`;
  const setting = env.get(variable) ?? env.get(variable.toUpperCase());
  if (!setting || isExempt(url, `${env.get("no_proxy") ?? ""},${env.get("NO_PROXY") ?? ""}`)) return { url };

  const proxy = URL.parse(setting.includes("://") ? setting : `http://${setting}`);
  if (!proxy || !/^https?:$/.test(proxy.protocol)) {
    throw new ModelError("invalid_request", `${variable.toUpperCase()} must be an http:// or https:// URL.`);
  }
  const { proxyAgent } = await import("./proxy-agent.ts");
  return { url, proxy: { agent: proxyAgent(proxy, url), host: proxy.host } };
}

/** An entry is `*`, or a host with an optional port. A host stands for its subdomains too. */
function isExempt(url: URL, list: string): boolean {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const hostAndPort = `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}`;
  return list.split(/[\s,]+/).some((entry) => {
    const suffix = `.${entry.toLowerCase().replace(/^\*?\./, "")}`;
    return entry === "*" || (entry && [host, url.hostname, hostAndPort].some((name) => `.${name}`.endsWith(suffix)));
  });
}
