// Shows pushes, and keeps the page's own files so that it opens while its host is out of reach.
import { notificationFor, type Push } from "./notifications";

declare const self: ServiceWorkerGlobalScope;
declare const BUILT_ASSETS: string[]; // vite.config.js fills this in.

const NETWORK_WAIT_MS = 2_000;
const { scope } = self.registration;
const FILES = ["./", "icon.svg", ...BUILT_ASSETS].map((name) => new URL(name, scope).href);
const CACHE = `nucleic ${scope}`;

self.addEventListener("install", (event) => event.waitUntil(keepFiles()));
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("fetch", (event) => {
  const [url = ""] = event.request.url.split("#");
  if (FILES.includes(url))
    event.respondWith(url === scope ? newestPage(event.request) : keptFile(event.request));
});

self.addEventListener("push", (event) => {
  const { title, body, tag, route } = notificationFor(contentOf(event));
  const options = { body, tag, renotify: true, data: route, icon: "icon-192.png" };
  event.waitUntil(self.registration.showNotification(title, options));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(String(event.notification.data)));
});

async function keepFiles() {
  const cache = await caches.open(CACHE);
  await cache.addAll(FILES);
  const outdated = (await cache.keys()).filter(({ url }) => !FILES.includes(url));
  await Promise.all(outdated.map((request) => cache.delete(request)));
  await self.skipWaiting();
}

async function keptFile(request: Request): Promise<Response> {
  return (await caches.match(request, { cacheName: CACHE, ignoreVary: true })) ?? fetch(request);
}

async function newestPage(request: Request): Promise<Response> {
  const timeout = new Promise<undefined>((resolve) => setTimeout(resolve, NETWORK_WAIT_MS));
  const response = await Promise.race([fetch(request).catch(() => undefined), timeout]);
  // A proxy answers 502 while the gateway is down.
  return response && response.status < 500 ? response : keptFile(request);
}

/** A browser ends a subscription whose pushes show nothing, so even a garbled one is shown. */
function contentOf(event: PushEvent): Push {
  try {
    return { ...(event.data?.json() as Push) };
  } catch {
    return {};
  }
}

async function show(route: string) {
  const [page] = await self.clients.matchAll({ type: "window" });
  page?.postMessage(route);
  await (page ? page.focus() : self.clients.openWindow(scope + route));
}
