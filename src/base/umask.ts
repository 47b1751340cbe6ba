const OWNER_ONLY = 0o077;

let usersUmask: number | undefined;

/** From now on, the files that this process makes are for their owner alone. */
export function makeNewFilesPrivate(): void {
  usersUmask ??= process.umask(OWNER_ONLY);
}

/** For starting a program that makes files for the user. A child inherits the umask at the moment that it starts. */
export function withUsersUmask<Result>(start: () => Result): Result {
  if (usersUmask === undefined) return start();
  process.umask(usersUmask);
  try {
    return start();
  } finally {
    process.umask(OWNER_ONLY);
  }
}
