/** The address at which others reach the hub, if it has one. `ownUrl` is that of its listener. */
export function publicOrigin([host]: readonly string[], ownUrl: string): string | undefined {
  // An address with a name is a proxy or tunnel, with TLS. A bare IP address is the listener itself.
  return host && (/^[\d.]+$|^\[/.test(host) ? `http://${host}:${new URL(ownUrl).port}` : `https://${host}`);
}
