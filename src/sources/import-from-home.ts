import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { readText, writeText } from "../base/index.ts";

const IMPORTER = "// Switchboard loads packages through this file.\nexport default (name) => import(name);\n";

/** Imports a package that is installed in the hub's home. Node looks from the file that imports, so one is put there. */
export async function importFromHome(name: string, home: string): Promise<Record<string, unknown>> {
  const importer = join(home, "import-adapter.mjs");
  if (readText(importer) !== IMPORTER) writeText(importer, IMPORTER);
  // Its requests then go through the proxy.
  await import("../base/fetch.ts");
  return (await import(pathToFileURL(importer).href)).default(name);
}
