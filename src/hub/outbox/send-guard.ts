import { createReadStream } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, relative, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { describeSize, expandPath, forbidden, hasSecretName, isInside, raise } from "../../base/index.ts";
import { claudeConfigDir, type Home } from "../../config/home.ts";

const SNIFF_BYTES = 64 * 1024;
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----/;

interface SendScope {
  home: Home;
  project: string;
  roots: readonly string[];
  maxBytes: number;
}

/** The real path of a file that Claude may send. */
export async function checkSendable(given: string, { home, project, roots, maxBytes }: SendScope): Promise<string> {
  const refuse = (why: string): never => raise(forbidden(`${given} ${why} Nothing was sent.`));
  const path = await realpath(resolve(project, given)).catch(() => refuse("does not exist."));
  // The same `realpath` as for the file: the synchronous one keeps the letter case as typed, and would not match.
  const real = (folder: string): Promise<string> => realpath(folder).catch(() => folder);
  const [files, state, claude] = await Promise.all([real(home.files), real(home.root), real(claudeConfigDir())]);
  const [user, projectRoot] = await Promise.all([real(homedir()), real(project)]);
  const named = await Promise.all(roots.map((root) => real(expandPath(root))));
  // A project that is, or holds, the home folder would open everything.
  const folders = [files, ...named, ...(isInside(projectRoot, user) ? [] : [projectRoot])];
  const root = folders.find((folder) => isInside(folder, path));
  if (root !== files && (isInside(state, path) || (isInside(claude, path) && !isInside(claude, root ?? user))))
    refuse("is part of Switchboard's or Claude Code's own state, which is never sent.");
  const fix = `The user can add one to files.roots in ${home.config}.`;
  if (!root) return refuse(`is outside the folders that files may be sent from. ${fix}`);
  if ([basename(given), relative(root, path)].some(hasSecretName)) refuse("looks like a secret or a key.");

  const found = await stat(path);
  if (!found.isFile()) refuse("is not a file.");
  if (found.size > maxBytes) refuse(`is ${describeSize(found.size)}, and the limit here is ${describeSize(maxBytes)}.`);
  if (PRIVATE_KEY.test(await text(createReadStream(path, { end: SNIFF_BYTES })))) refuse("holds a private key.");
  return path;
}
