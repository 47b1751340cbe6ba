import { call } from "./hub.ts";

/** Why this browser cannot take pushes, if it cannot. */
export function whyNoPush(): string | undefined {
  if (!isSecureContext) return "Notifications need https. Put a proxy or tunnel with TLS in front of the hub.";
  if (!("PushManager" in globalThis))
    return "This browser takes no pushes here. On an iPhone, add the page to the Home Screen and open it from there.";
  if (Notification.permission === "denied") return "Notifications are blocked. Allow them in the site's settings.";
  return undefined;
}

async function pushManager(): Promise<PushManager> {
  await navigator.serviceWorker.register("/console/service-worker.js", { scope: "/console" });
  return (await navigator.serviceWorker.ready).pushManager;
}

async function subscribe(publicKey: string): Promise<PushSubscription> {
  const manager = await pushManager();
  // One that is left from another hub at this address has another key.
  await (await manager.getSubscription())?.unsubscribe();
  return manager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey });
}

export async function turnPushOn(publicKey: string): Promise<void> {
  // First, since Safari asks only as the direct result of a tap.
  if ((await Notification.requestPermission()) !== "granted") throw new Error("Notifications were not allowed.");
  const subscription = await subscribe(publicKey).catch(() => {
    throw new Error(
      "This browser could not reach its push service. Check that you are online, not in a private window, and that its settings allow push messages.",
    );
  });
  const { endpoint = "", keys: { p256dh = "", auth = "" } = {} } = subscription.toJSON();
  await call("setPush", { subscription: { endpoint, keys: { p256dh, auth } } });
}

export async function turnPushOff(): Promise<void> {
  await call("setPush", { subscription: null });
  await (await (await pushManager()).getSubscription())?.unsubscribe();
}
