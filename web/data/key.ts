/** The half of a sign-in that is not in the cookie. Unlike cookies, storage is kept apart by port. */

let offered = new URLSearchParams(location.search).get("key");

export function signInKey(): string {
  return offered ?? localStorage.getItem("key") ?? "";
}

/** Called once the hub has accepted the key, so that a link with a made-up one cannot replace it. */
export function keepKey(): void {
  if (offered === null) return;
  try {
    localStorage.setItem("key", offered);
  } catch {
    // Storage is full, so the key stays in the address.
    return;
  }
  offered = null;
  history.replaceState(null, "", `/console${location.hash}`);
}

export function withKey(path: string): string {
  return `${path}?key=${encodeURIComponent(signInKey())}`;
}
