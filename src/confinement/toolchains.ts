import { type Dirent, existsSync, readdirSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { attempt, realPath } from "../base/index.ts";

/** What lies beside a `bin` folder and belongs to the programs in it. Settings, such as `etc`, may hold tokens. */
const BESIDE_BIN =
  "lib lib64 libexec include share jre conf boot ssl tools pkg go.env VERSION release pyvenv.cfg".split(" ");
const SYSTEM_FOLDER = /^\/(?:usr\/)?s?bin\/?$/;
/** Version managers keep the real programs apart from those on PATH. */
const MANAGED = { RUSTUP_HOME: ".rustup", ASDF_DATA_DIR: ".asdf/installs", MISE_DATA_DIR: ".local/share/mise" };
const VERSION_FILES = [".tool-versions", ".python-version", ".nvmrc"];

/** The folders that the programs on PATH need in order to run. */
export function findToolchains(env: NodeJS.ProcessEnv, userHome: string): string[] {
  const partsOf = (folder: string): string[] => {
    const prefix = dirname(folder);
    if (basename(folder) === "shims" && prefix !== userHome) return [prefix];
    if (basename(folder) !== "bin") return [folder];
    // Every program keeps its data in ~/.local/share, keyrings too.
    const isShared = [userHome, join(userHome, ".local")].includes(prefix);
    const names = isShared ? ["lib"] : [...BESIDE_BIN, ...(existsSync(join(prefix, "go.env")) ? ["src"] : [])];
    return [folder, ...names.map((name) => join(prefix, name))];
  };
  /** Where a folder's links lead, as from pipx or a virtual environment. */
  const linkedFrom = (folder: string): string[] =>
    list(folder).flatMap((entry) => {
      const target = entry.isSymbolicLink() ? realPath(join(folder, entry.name)) : undefined;
      if (!target || dirname(target) === folder) return [];
      return basename(dirname(target)) === "bin" ? partsOf(dirname(target)) : [target];
    });

  const onPath = (env.PATH ?? "").split(delimiter).filter((each) => isAbsolute(each) && !SYSTEM_FOLDER.test(each));
  const managed = Object.entries(MANAGED).map(([variable, usual]) => env[variable] ?? join(userHome, usual));
  const direct = onPath.flatMap((each) => [partsOf(each), partsOf(realPath(each)), linkedFrom(realPath(each))].flat());
  const found = [...direct, ...managed, ...VERSION_FILES.map((name) => join(userHome, name))];
  const otherBins = [...new Set(direct)].filter((path) => basename(path) === "bin" && !onPath.includes(path));
  return [...new Set([...found, ...otherBins.flatMap(linkedFrom)])].filter(existsSync);
}

function list(folder: string): Dirent[] {
  return SYSTEM_FOLDER.test(folder) ? [] : (attempt(() => readdirSync(folder, { withFileTypes: true })) ?? []);
}
