import type { Notice } from "../../src/server/console/push/notifier.ts";

/** Shows pushes while the page is closed. It caches nothing and handles no request. */

declare const self: ServiceWorkerGlobalScope;

self.addEventListener("install", () => self.skipWaiting());

self.addEventListener("push", (event) => {
  const { title, tag, hash }: Notice = event.data?.json() ?? { title: "Switchboard", tag: "", hash: "" };
  event.waitUntil(self.registration.showNotification(title, { tag, data: hash, icon: "/console/icon-192.png" }));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data));
});

async function show(hash: string): Promise<void> {
  const windows = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  const page = windows.find(({ url }) => new URL(url).pathname === "/console");
  if (!page) return void (await self.clients.openWindow(`/console${hash}`));
  page.postMessage(hash);
  await page.focus();
}
