import { open, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, relative, resolve } from "node:path";
import { forbidden } from "../../base/errors.ts";
import { expandPath, isInside } from "../../base/files.ts";
import { hasSecretName } from "../../base/secret-names.ts";
import { describeSize } from "../../base/units.ts";
import { claudeConfigDir, type Home } from "../../config/home.ts";

const SNIFF_BYTES = 64 * 1024;

interface SendScope {
  home: Home;
  project: string;
  roots: readonly string[];
  maxBytes: number;
}

/** The real path of a file that Claude may send. */
export async function checkSendable(given: string, { home, project, roots, maxBytes }: SendScope): Promise<string> {
  const refuse = (why: string): never => {
    throw forbidden(`${given} ${why} Nothing was sent.`);
  };
  const path = await realpath(resolve(project, given)).catch(() => refuse("does not exist."));
  const real = (folder: string): Promise<string> => realpath(folder).catch(() => folder);
  const [files, state, claude, user, projectRoot] = await Promise.all([
    real(home.files),
    real(home.root),
    real(claudeConfigDir()),
    real(homedir()),
    real(project),
  ]);

  // A project that is, or holds, the home folder would open everything.
  const folders = [
    files,
    ...(await Promise.all(roots.map((root) => real(expandPath(root))))),
    ...(isInside(projectRoot, user) ? [] : [projectRoot]),
  ];
  const root = folders.find((folder) => isInside(folder, path));
  if (root !== files && (isInside(state, path) || (isInside(claude, path) && !isInside(claude, root ?? user)))) {
    refuse("is part of Switchboard's or Claude Code's own state, which is never sent.");
  }
  if (!root)
    return refuse(
      `is outside the folders that files may be sent from. The user can add one to files.roots in ${home.config}.`,
    );
  if ([basename(given), relative(root, path)].some(hasSecretName)) refuse("looks like a secret or a key.");

  const found = await stat(path);
  if (!found.isFile()) refuse("is not a file.");
  if (found.size > maxBytes) refuse(`is ${describeSize(found.size)}, and the limit here is ${describeSize(maxBytes)}.`);
  if (await holdsPrivateKey(path)) refuse("holds a private key.");
  return path;
}

async function holdsPrivateKey(path: string): Promise<boolean> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(SNIFF_BYTES), 0, SNIFF_BYTES, 0);
    return /-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----/.test(buffer.toString("latin1", 0, bytesRead));
  } finally {
    await file.close();
  }
}
