/** The half of a sign-in that is not in the cookie. Unlike cookies, storage is kept apart by port. */

let offered = new URLSearchParams(location.search).get("key");

const stored = (): string => localStorage.getItem("key") ?? "";
const personIn = (key: string): string => key.split(".")[1] ?? "";

/** Whose page this is, for as long as it stays open. It is "" for the owner. */
export const person = personIn(offered ?? stored());

/** Never another person's, or what was written here would be sent in their name. */
export function signInKey(): string {
  return offered ?? (personIn(stored()) === person ? stored() : "");
}

// Someone else has signed in, in another tab.
addEventListener(
  "storage",
  ({ key }) => key === "key" && personIn(stored()) !== person && location.replace("/console"),
);

/** The hub forgets a subscription once the push service says that it has ended. */
async function endPushes(): Promise<void> {
  const worker = await navigator.serviceWorker?.getRegistration("/console");
  await (await worker?.pushManager.getSubscription())?.unsubscribe();
}

/** Called once the hub has accepted the key, so that a link with a made-up one cannot replace it. */
export function keepKey(): void {
  if (offered === null) return;
  if (personIn(stored()) !== person) endPushes().catch(() => {});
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
