import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { tempFolder } from "./world.ts";

/** Runs git with none of this machine's config. */
export const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@t.test", "-c", "init.defaultBranch=main", ...args], {
    cwd,
    encoding: "utf8",
    stdio: "pipe",
    env: { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" },
  }).trimEnd();

export const read = (...path) => readFileSync(join(...path), "utf8");

export function write(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

/** Returns the commit's hash. */
export function commit(folder, files, message = "a commit") {
  write(folder, files);
  git(folder, "add", "-A");
  git(folder, "commit", "-q", "--allow-empty", "-m", message);
  return git(folder, "rev-parse", "HEAD");
}

/** Makes `folder` a clone of a new remote, to which a colleague can push. */
export function withRemote(folder, files) {
  const root = tempFolder();
  const [remote, theirs] = [join(root, "remote.git"), join(root, "colleague")];
  git(root, "init", "-q", "--bare", remote);
  git(folder, "init", "-q");
  const first = commit(folder, files, "first");
  git(folder, "remote", "add", "origin", remote);
  git(folder, "push", "-q", "-u", "origin", "main");
  git(root, "clone", "-q", remote, theirs);
  const push = (more, ref = "refs/heads/main") => {
    const hash = commit(theirs, more, "by a colleague");
    git(theirs, "push", "-q", "origin", `HEAD:${ref}`);
    if (ref !== "refs/heads/main") git(theirs, "reset", "-q", "--hard", "origin/main");
    return hash;
  };
  return { remote, theirs, first, push };
}
