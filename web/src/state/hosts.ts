// The hosts that this device is paired with, and what they hold between them.
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { computed, signal } from "@preact/signals";
import { Channel, type Identity } from "../protocol/channel";
import { newId } from "../protocol/connection";
import { Failure } from "../protocol/failure";
import type { PairingCode } from "../protocol/pairing-code";
import type { ThisDevice } from "../protocol/requests";
import { byUrgency } from "../sessions/status";
import { Host } from "./host";
import { change, deviceKey, load, type SavedHost } from "./storage";

export const hosts = signal<Host[]>([]);

export const allRequests = computed(() =>
  hosts.value
    .flatMap((host) => host.requests.value.map((request) => ({ host, request })))
    .sort((a, b) => Date.parse(a.request.requested_at) - Date.parse(b.request.requested_at)),
);

export const allSessions = computed(() =>
  hosts.value
    .flatMap((host) =>
      [...(host.sessions.value?.values() ?? [])].map((session) => ({ host, session })),
    )
    .sort((a, b) => byUrgency(a.session, b.session)),
);

export async function connectToHosts() {
  const [saved = [], self] = await Promise.all([load("hosts"), identity()]);
  hosts.value = saved.map((each) => new Host(each, self));

  // A suspended page's socket looks open for a long time after it has died.
  const reconnect = () => hosts.value.forEach((host) => host.connection.reconnect());
  addEventListener("online", reconnect);
  addEventListener("offline", reconnect);
  let hiddenAt = Date.now();
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) hiddenAt = Date.now();
    else if (Date.now() - hiddenAt > 1_000) reconnect();
  });
}

/** The WebSocket of the gateway that served this page, if a gateway did. */
export const ownAddress = () => new URL(".", location.href).href.replace(/^http/, "ws");

/** Browsers let a secure page open an unencrypted WebSocket only to their own machine. */
const canDial = (address: string) =>
  /^wss:|^ws:\/\/(127\.0\.0\.1|localhost)[:/]/.test(address) ||
  `${address}/`.startsWith(ownAddress());

export async function pair({ secret, addresses }: PairingCode, among = addresses) {
  const tried = among.filter(canDial);
  if (!tried.length) {
    throw new Failure(
      "insecure_address",
      `A browser cannot reach ${addresses.join(" or ")}, because that is not HTTPS.`,
      [
        'put the host behind tailscale serve or Caddy, set address = "wss://…" under [sync], and run ',
        ["pair"],
        " again",
      ],
    );
  }
  const self = await identity();
  const channel = await Channel.open(tried, self, { secret });
  const host: SavedHost = {
    id: bytesToHex(sha256(channel.hostKey)).slice(0, 12),
    name: await hostName(channel),
    key: channel.hostKey,
    // The address in a code of `nucleic web` ends in that code's id, which is of no use afterwards.
    addresses: addresses.filter(canDial).map((each) => each.replace(/(:\d+\/)[0-9a-f]{16}$/, "$1")),
  };
  await change("hosts", (saved = []) => [...saved.filter(({ id }) => id !== host.id), host]);
  disconnect(host.id);
  hosts.value = [...hosts.value, new Host(host, self)];
}

export async function forget(host: Host) {
  await change("hosts", (saved = []) => saved.filter(({ id }) => id !== host.id));
  host.erase();
  disconnect(host.id);
}

function disconnect(id: string) {
  hosts.value.find((host) => host.id === id)?.connection.close();
  hosts.value = hosts.value.filter((host) => host.id !== id);
}

/** The code is used up by now, so the pairing must be kept even if the host does not say its name. */
async function hostName(channel: Channel): Promise<string> {
  const timer = setTimeout(() => channel.close(), 5_000);
  channel.send({ id: newId(), op: "device", args: {} });
  const answer = (await channel.receive().catch(() => ({}))) as { result?: ThisDevice };
  clearTimeout(timer);
  channel.close();
  return answer.result?.host_name ?? new URL(channel.address).hostname;
}

async function identity(): Promise<Identity> {
  const platform = /iPhone|iPad|Android|Mac|Windows|Linux(?!.*Android)/.exec(
    navigator.userAgent,
  )?.[0];
  return { key: await deviceKey(), name: `${platform ?? "web"}-browser`.toLowerCase() };
}
