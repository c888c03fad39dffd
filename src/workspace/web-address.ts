import type { LookupAddress } from "node:dns";
import type { LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import type { HostAccess } from "../core/access.ts";

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");
const NAT64 = ipaddr.parseCIDR("64:ff9b::/96");

export function webUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new Error(`${JSON.stringify(text)} is not a full URL that starts with http:// or https://.`);
  }
  return url;
}

/** Anything but an ordinary address on the internet. */
export function isPrivateAddress(text: string): boolean {
  const address = ipaddr.process(text);
  if (address.kind() === "ipv6") {
    if (address.match(NAT64)) return isPrivateAddress(address.toByteArray().slice(-4).join("."));
    if (!address.match(GLOBAL_IPV6)) return true;
  }
  return address.range() !== "unicast";
}

export const hostnameOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "");

/** By the URL alone, with no DNS. The URL parser has already put every spelling of an address in one form. */
export function hostAccess(url: URL): HostAccess {
  const name = hostnameOf(url).replace(/\.+$/, "");
  const isAddress = ipaddr.isValid(name);
  const isPrivate = isAddress ? isPrivateAddress(name) : /(^|\.)localhost$/.test(name);
  return {
    action: "web_access",
    resource: url.href,
    host: isAddress ? ipaddr.process(name).toString() : name,
    port: Number(url.port || (url.protocol === "https:" ? 443 : 80)),
    ...(isPrivate && { private: true }),
  };
}

/** Answers with the addresses that were checked. Asking DNS again could give others. */
export function pinnedTo(addresses: LookupAddress[]): LookupFunction {
  return (_name, { all }, done) => {
    const [{ address, family }] = addresses as [LookupAddress];
    process.nextTick(() => (all ? done(null, addresses) : done(null, address, family)));
  };
}
