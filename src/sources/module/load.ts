import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { codeOf, expandPath, invalid, messageOf, validate } from "../../base/index.ts";
import { importFromHome } from "../import-from-home.ts";
import type { Source, SourceContext, SourceDefinition } from "../source.ts";
import { contextForModule } from "./context.ts";
import { guardSource } from "./guard-source.ts";

/**
 * The source in the module that a config entry names: a path from `root`, or a package installed there. A module need
 * not be typed, so whatever passes between it and the hub is checked.
 */
export async function loadCustomSource(name: string, root: string): Promise<{ default: SourceDefinition }> {
  const path = expandPath(name, root);
  let definition: SourceDefinition | undefined;
  try {
    const file = existsSync(path) ? path : findAsRequireWould(name, root);
    definition = (await (file ? import(pathToFileURL(file).href) : importFromHome(name, root))).default;
  } catch (error) {
    const [cause] = messageOf(error).split("\n");
    throw invalid(
      `The module ${name} could not be loaded from ${root}: ${cause}. Fix it, then run: switchboard restart`,
    );
  }
  if (typeof definition?.create !== "function")
    throw invalid(`${name} must have \`export default defineSource({ create })\`.`);
  const { options, create } = definition;

  const createGuarded = (entry: unknown, context: SourceContext): Source => {
    const given = (entry as { options?: unknown }).options ?? {};
    const source = create(options ? validate(options, given, "options") : given, contextForModule(context));
    return guardSource(source, context.fault);
  };
  return { default: { create: createGuarded } };
}

/** It finds names without an extension, which `import` does not, and misses packages that are only for `import`. */
function findAsRequireWould(name: string, root: string): string | undefined {
  try {
    return createRequire(join(root, "config.json")).resolve(name);
  } catch (error) {
    if (codeOf(error) === "ERR_PACKAGE_PATH_NOT_EXPORTED") return undefined;
    throw error;
  }
}
