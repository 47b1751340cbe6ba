import { lookup } from "node:dns";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { BlockList, isIP, type LookupFunction } from "node:net";
import { deadline, forbidden, invalid, SECOND } from "../../../base/index.ts";

/** Resolves with the push service's status code. */
export type PostPush = (push: {
  endpoint: string;
  headers: Record<string, string>;
  body: Uint8Array;
}) => Promise<number>;

/** The special-purpose ranges of RFC 6890, and IPv6 tunnels, which can wrap any IPv4 address. */
const SPECIAL = blockListOf(`0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
  192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 2001::/23 2001:db8::/32 2002::/16`);
const GLOBAL_IPV6 = blockListOf("2000::/3");

function blockListOf(ranges: string): BlockList {
  const list = new BlockList();
  for (const [address = "", bits] of ranges.split(/\s+/).map((range) => range.split("/")))
    list.addSubnet(address, Number(bits), isIP(address) === 4 ? "ipv4" : "ipv6");
  return list;
}

export function isPublicAddress(address: string): boolean {
  return isIP(address) === 4
    ? !SPECIAL.check(address, "ipv4")
    : GLOBAL_IPV6.check(address, "ipv6") && !SPECIAL.check(address, "ipv6");
}

/** Browsers' push services have public names. An IP address is refused, since Node would connect with no look-up. */
export function checkEndpoint(endpoint: string): void {
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  const host = url?.hostname.replace(/\.$/, "") ?? "";
  if (url?.protocol !== "https:" || url.username || isIP(host) || !host.includes(".") || host.endsWith(".localhost"))
    throw invalid("A push endpoint must be an https address with a public name. Try another browser.");
}

/** With no proxy, the connection uses the very addresses that were checked, so a name cannot change its answer in between. */
export const lookUpPublic: LookupFunction = (host, options, done) =>
  lookup(host, options, (error, found, family) => {
    if (error) return done(error, found, family);
    const addresses = typeof found === "string" ? [found] : found.map(({ address }) => address);
    if (addresses.every(isPublicAddress)) done(null, found, family);
    else done(forbidden(`${host} leads to a private address, so nothing is sent there.`), found, family);
  });

/** Follows no redirect, and reads no body. */
export const postToPublic: PostPush = async ({ endpoint, headers, body }) => {
  checkEndpoint(endpoint);
  // Loaded late, for its proxy.
  await import("../../../base/fetch.ts");
  const options = { method: "POST", headers, agent: false, lookup: lookUpPublic, signal: deadline(15 * SECOND) };
  // An error can also come after the answer.
  const posting = request(endpoint, options).on("error", () => {});
  const [response] = (await once(posting.end(body), "response")) as [IncomingMessage];
  response.destroy();
  return response.statusCode ?? 0;
};
