import { signal } from "@preact/signals";
import type { Failure } from "../protocol/failure";

const SHOWN_MS = 5_000;
const SHOWN_MAX = 3;

export interface Toast {
  id: number;
  content: string | Failure;
}

export const toasts = signal<Toast[]>([]);
let lastId = 0;

/** Says what just happened. A failure stays until the user dismisses it. */
export function announce(content: string | Failure) {
  const id = ++lastId;
  const failures = toasts.value.filter((toast) => typeof toast.content !== "string");
  toasts.value = [...failures, { id, content }].slice(-SHOWN_MAX);
  if (typeof content === "string") setTimeout(() => dismiss(id), SHOWN_MS);
}

export function dismiss(id: number) {
  toasts.value = toasts.value.filter((toast) => toast.id !== id);
}
