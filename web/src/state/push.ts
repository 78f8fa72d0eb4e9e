// Web Push. A browser has one subscription, bound to one VAPID key. So the device makes that key, and
// gives it to each of its hosts.
import { concatBytes } from "@noble/hashes/utils.js";
import { effect, signal } from "@preact/signals";
import { base64urlnopad } from "@scure/base";
import { Failure } from "../protocol/failure";
import type { Host } from "./host";
import { hosts } from "./hosts";
import { change, load } from "./storage";
import { announce } from "./toasts";

export const pushState = signal<"unknown" | "unsupported" | "blocked" | "off" | "on">("unknown");

const canPush = () => "serviceWorker" in navigator && "PushManager" in window;

/** Tells each host, whenever it comes back, where its pushes should go. */
export function keepSubscribed() {
  let wereLive: Host[] = [];
  effect(() => {
    const live = hosts.value.filter((host) => host.isLive.value);
    for (const host of live.filter((each) => !wereLive.includes(each))) {
      updateHost(host).catch((error: unknown) => {
        if (Failure.from(error).code !== "closed") announce(Failure.from(error));
      });
    }
    wereLive = live;
  });
}

export async function turnPushOn() {
  // iOS asks only if this comes first in the handler of a tap.
  if ((await Notification.requestPermission()) === "granted") {
    const curve = { name: "ECDSA", namedCurve: "P-256" };
    const { privateKey } = await crypto.subtle.generateKey(curve, true, ["sign"]);
    const key = await crypto.subtle.exportKey("jwk", privateKey);
    await change("vapidKey", (old) => old ?? key);
    await subscription().catch(async (error: unknown) => {
      await change("vapidKey", () => undefined); // Otherwise every new link would fail again.
      throw error;
    });
  }
  await updateLiveHosts();
}

export async function turnPushOff() {
  await change("vapidKey", () => undefined);
  await unsubscribe();
  await updateLiveHosts();
}

async function updateLiveHosts() {
  await subscription();
  await Promise.all(hosts.value.filter((host) => host.isLive.value).map(updateHost));
}

async function updateHost(host: Host) {
  const device = (host.device.value = await host.call("device", {}));
  if (canPush() && device.push_problem && !device.push_endpoint) {
    // The push service has ended the subscription, which the browser may not know.
    await unsubscribe();
    await Promise.all(
      hosts.value.filter((other) => other !== host && other.isLive.value).map(renewAt),
    );
  }
  await renewAt(host);
}

async function unsubscribe() {
  const { pushManager } = await navigator.serviceWorker.ready;
  await (await pushManager.getSubscription())?.unsubscribe();
}

async function renewAt(host: Host) {
  const [device, wanted] = [host.device.value, await subscription()];
  if (!device?.push_allowed || device.push_endpoint === (wanted?.endpoint ?? null)) return;
  await (wanted ? host.call("subscribe", wanted) : host.call("unsubscribe", {}));
  host.device.value = await host.call("device", {});
}

async function subscription() {
  const key = await load("vapidKey");
  if (!canPush()) pushState.value = "unsupported";
  else if (Notification.permission === "denied") pushState.value = "blocked";
  else if (!key || Notification.permission !== "granted") pushState.value = "off";
  else {
    const { endpoint = "", keys = {} } = (await subscribe(key)).toJSON();
    pushState.value = "on";
    return { endpoint, p256dh: keys.p256dh ?? "", auth: keys.auth ?? "", vapid_key: key.d ?? "" };
  }
  return null;
}

async function subscribe({ x = "", y = "" }: JsonWebKey): Promise<PushSubscription> {
  const { pushManager } = await navigator.serviceWorker.ready;
  const point = concatBytes(Uint8Array.of(4), base64urlnopad.decode(x), base64urlnopad.decode(y));
  try {
    // This returns the existing subscription, or replaces one that the browser has dropped.
    return await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: point });
  } catch (error) {
    pushState.value = "off";
    throw new Failure(
      "push_refused",
      `The browser could not subscribe to notifications. ${String(error)}`,
      [
        "check that it is online and not in a private window, then turn notifications on in Settings",
      ],
    );
  }
}
