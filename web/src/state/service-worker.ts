import { effect, signal } from "@preact/signals";
import { hosts } from "./hosts";

/** Whether a newer page is being served than the one that is running. */
export const isOutdated = signal(false);

export async function registerServiceWorker() {
  const { serviceWorker } = navigator;
  serviceWorker.onmessage = ({ data }) => (location.hash = String(data));
  // A new worker keeps only the files of its own release.
  serviceWorker.oncontrollerchange = async () =>
    (isOutdated.value = !(await caches.match(import.meta.url, { ignoreVary: true })));
  await serviceWorker.register("sw.js");
  const registration = await serviceWorker.ready;
  // An upgrade restarts the gateway, so each new link is a reason to look for a new page.
  effect(() => {
    if (hosts.value.filter((host) => host.isLive.value).length)
      registration.update().catch(() => undefined);
  });
}
