import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, syncToDisk } from "../../base/index.ts";

/**
 * The files and links under `names` in `root`, as paths from there with "/" between their parts. A link among `names`
 * is followed, as people link their config to elsewhere. Deeper links, as in node_modules, are listed as they are.
 */
export function listTree(root: string, names: string[], stat = fs.statSync): string[] {
  return names.flatMap((name) => {
    const found = stat(join(root, name), { throwIfNoEntry: false });
    if (!found?.isDirectory()) return found?.isFile() || found?.isSymbolicLink() ? [name] : [];
    const children = fs.readdirSync(join(root, name)).map((child) => `${name}/${child}`);
    return listTree(root, children, fs.lstatSync);
  });
}

/** Copies what `listTree` listed, durably and for its owner only. A file that has been pruned meanwhile is left out. */
export function copyTree(from: string, to: string, paths: string[]): string[] {
  const folders = new Set(paths.map((path) => dirname(join(to, path))));
  for (const folder of folders) fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const copied = paths.filter((path) => {
    const [source, target] = [join(from, path), join(to, path)];
    try {
      if (path.includes("/") && fs.lstatSync(source).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(source), target);
      else {
        fs.copyFileSync(source, target);
        fs.chmodSync(target, 0o600 | (fs.statSync(target).mode & 0o100));
        syncToDisk(target);
      }
      return true;
    } catch (error) {
      if (codeOf(error) === "ENOENT" && !fs.lstatSync(source, { throwIfNoEntry: false })) return false;
      throw error;
    }
  });
  for (const folder of folders) syncToDisk(folder);
  return copied;
}
