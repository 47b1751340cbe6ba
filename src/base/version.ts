import manifest from "../../package.json" with { type: "json" };

export const VERSION: string = manifest.version;

export function isBelow(version: string, least: string): boolean {
  return version.localeCompare(least, "en", { numeric: true }) < 0;
}

/** Where a file of the build is, such as a thread's code or the console's page. */
export function builtFile(name: string): URL {
  // Every file of the build lies beside every chunk. Tests run this file from source, and use the build too.
  return new URL(name, new URL(import.meta.url.endsWith(".ts") ? "../../dist/" : "./", import.meta.url));
}
