// All that the page keeps on the device, apart from drafts: keys, and where its hosts are.
import { createStore, get, update } from "idb-keyval";
import { newPrivateKey } from "../protocol/noise";

export interface SavedHost {
  id: string;
  name: string;
  key: Uint8Array;
  addresses: string[];
}

interface Saved {
  deviceKey: Uint8Array;
  hosts: SavedHost[];
  /** It is present while the user wants notifications. */
  vapidKey: JsonWebKey;
}

const store = createStore("nucleic", "device");

export const load = <Key extends keyof Saved>(key: Key) => get<Saved[Key]>(key, store);

/** Reads and writes in one transaction, so that two tabs cannot undo each other's changes. */
export function change<Key extends keyof Saved>(
  key: Key,
  changed: (old?: Saved[Key]) => Saved[Key] | undefined,
) {
  return update<Saved[Key] | undefined>(key, changed, store);
}

export async function deviceKey(): Promise<Uint8Array> {
  const saved = await load("deviceKey");
  if (saved) return saved;
  await change("deviceKey", (key) => key ?? newPrivateKey());
  return deviceKey();
}
