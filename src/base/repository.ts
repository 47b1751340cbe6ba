/** `host/owner/name` for any spelling of a git remote or web address. An SSH alias gives `*` as the host. */
export function repositoryKey(url: string): string | undefined {
  const [, scheme, host, path] =
    /^(?:(\w[\w+]*):\/\/)?(?:[^@/]*@)?([\w.-]+)(?::\d+\/|[:/])\/?(.+)$/.exec(url.trim()) ?? [];
  if (!host || !path || scheme === "file") return undefined;
  const isAlias = !/^https?$/i.test(scheme ?? "") && !/\.[a-z\d]+$|^localhost$/i.test(host);
  const name = isAlias ? "*" : host.replace(/^(?:ssh|altssh|www)\./i, "");
  return `${name}/${path.replace(/\/$/, "").replace(/\.git$/, "")}`.toLowerCase();
}

export function hasRepository(remotes: readonly string[], key: string): boolean {
  return remotes.includes(key) || remotes.includes(key.replace(/^[^/]*/, "*"));
}
