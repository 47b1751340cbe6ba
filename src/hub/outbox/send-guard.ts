import { open, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, isAbsolute, relative, resolve, sep } from "node:path";
import { Refusal } from "../../base/errors.ts";
import { expandPath } from "../../base/files.ts";
import { describeSize } from "../../base/units.ts";
import { claudeConfigDir, type Home } from "../../config/home.ts";

const SECRET_NAME =
  /^(?:\.env.*|.*\.env|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx)|\.(?:netrc|npmrc|pypirc|pgpass|git-credentials|credentials\.json|claude\.json))$/i;
const SECRET_FOLDER = /^(?:\.env.*|\.(?:ssh|gnupg|aws|kube|docker|git))$/i;
const SNIFF_BYTES = 64 * 1024;

export interface SendScope {
  home: Home;
  project: string;
  roots: readonly string[];
  maxBytes: number;
}

/** The real path of a file that Claude may send. */
export async function checkSendable(given: string, { home, project, roots, maxBytes }: SendScope): Promise<string> {
  const refuse = (why: string): never => {
    throw new Refusal("forbidden", `${given} ${why} Nothing was sent.`);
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
    ...(contains(projectRoot, user) ? [] : [projectRoot]),
  ];
  const root = folders.find((folder) => contains(folder, path));
  if (root !== files && (contains(state, path) || (contains(claude, path) && !contains(claude, root ?? user)))) {
    refuse("is part of Switchboard's or Claude Code's own state, which is never sent.");
  }
  if (!root)
    return refuse(
      `is outside the folders that files may be sent from. The user can add one to files.roots in ${home.config}.`,
    );
  const inSecretFolder = relative(root, path)
    .split(sep)
    .slice(0, -1)
    .some((part) => SECRET_FOLDER.test(part));
  if (inSecretFolder || [given, path].some((name) => SECRET_NAME.test(basename(name))))
    refuse("looks like a secret or a key.");

  const found = await stat(path);
  if (!found.isFile()) refuse("is not a file.");
  if (found.size > maxBytes) refuse(`is ${describeSize(found.size)}, and the limit here is ${describeSize(maxBytes)}.`);
  if (await holdsPrivateKey(path)) refuse("holds a private key.");
  return path;
}

function contains(folder: string, path: string): boolean {
  const rest = relative(folder, path);
  return rest !== ".." && !rest.startsWith(`..${sep}`) && !isAbsolute(rest);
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
