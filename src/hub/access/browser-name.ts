/** The first match counts, since browsers also name those that they descend from. */
const BROWSERS = { Edge: /Edg/, Firefox: /Firefox|FxiOS/, Chrome: /Chrom|CriOS/, Safari: /AppleWebKit/ };
const PHONES = { iPhone: /iPhone/, iPad: /iPad/, Android: /Android/ };
const SYSTEMS = { ...PHONES, Windows: /Windows/, macOS: /Macintosh/, ChromeOS: /CrOS/, Linux: /Linux/ };

/** Such as "Safari on iPhone". */
export function nameBrowser(userAgent: string): string {
  const [browser = "An unknown browser", system] = [BROWSERS, SYSTEMS].map(
    (names) => Object.entries(names).find(([, pattern]) => pattern.test(userAgent))?.[0],
  );
  return system ? `${browser} on ${system}` : browser;
}
