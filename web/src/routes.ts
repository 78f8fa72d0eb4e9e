// Addresses are in the fragment, so the page works under any path and on any static host.
import { signal } from "@preact/signals";

/** A pairing code is taken out of the address at once, so that it stays out of the history. */
export const offeredCode = signal<string | null>(null);

function current(): { path: string[]; query: URLSearchParams } {
  if (location.hash.startsWith("#nucleic1-")) {
    offeredCode.value = location.hash;
    history.replaceState(null, "", "#/pair");
  }
  const [path = "", query] = location.hash.split("?");
  return { path: path.split("/").slice(1).filter(Boolean), query: new URLSearchParams(query) };
}

export const route = signal(current());
addEventListener("hashchange", () => (route.value = current()));

export const href = (...path: string[]) => `#/${path.map(encodeURIComponent).join("/")}`;

export function go(...path: string[]) {
  location.hash = href(...path);
}

/** Records a filter or a choice in the address, without adding a step to the history. */
export function setQuery(name: string, value: string) {
  const query = new URLSearchParams(route.value.query);
  if (value) query.set(name, value);
  else query.delete(name);
  const text = query.toString();
  history.replaceState(null, "", href(...route.value.path) + (text && `?${text}`));
  route.value = current();
}
