import { once } from "node:events";
import type { Agent } from "node:http";
import type { Socket } from "node:net";
import { checkServerIdentity, type PeerCertificate, TLSSocket } from "node:tls";
import { HttpProxyAgent } from "http-proxy-agent";
import { HttpsProxyAgent } from "https-proxy-agent";

class TunnelAgent extends HttpsProxyAgent<string> {
  override async connect(...[request, options]: Parameters<HttpsProxyAgent<string>["connect"]>): Promise<Socket> {
    // Left alone, the library checks the certificate of an IP address against the name "localhost".
    const identity = {
      checkServerIdentity: (_: string, certificate: PeerCertificate) =>
        checkServerIdentity(options.host ?? "", certificate),
    };
    const socket = await super.connect(request, { ...options, ...identity });
    // Node drops a socket that has unread bytes, as one in the middle of its handshake may.
    if (socket instanceof TLSSocket) await once(socket, "secureConnect");
    return socket;
  }
}

const agents = new Map<string, Agent>();

/** HTTPS goes through a tunnel; plain HTTP is handed to the proxy itself. */
export function proxyAgent(proxy: URL, target: URL): Agent {
  const key = `${target.protocol}${proxy.href}`;
  const ProxyAgent = target.protocol === "https:" ? TunnelAgent : HttpProxyAgent;
  return agents.getOrInsertComputed(key, () => new ProxyAgent(proxy, { keepAlive: true }));
}
