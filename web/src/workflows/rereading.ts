// Workflows have no feed, so a screen that shows them reads them again while it is visible.
import { effect } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { pause } from "../protocol/connection";
import { Failure } from "../protocol/failure";
import type { Workflow } from "../protocol/schema";
import type { Host } from "../state/host";
import { hosts } from "../state/hosts";
import { useIsPageVisible, type Loaded } from "../ui/hooks";

const REST_MS_MIN = 300;
const POLL_MS = 1_500;

export const isActive = ({ status }: Workflow) => status === "running" || status === "waiting";

/**
 * Calls `read` when a session of a workflow changes, and also by the clock for as long as it gives
 * true. It never has two calls under way. The function that this returns ends it.
 */
function keepReading(host: Host, read: () => Promise<boolean>): () => void {
  const ended = new AbortController();
  let due = new AbortController();
  const unsubscribe = effect(() => {
    if (host.isLive.value && host.workflowChanges.value >= 0) due.abort();
  });
  const loop = async () => {
    while (!ended.signal.aborted) {
      due = new AbortController();
      const startedAt = Date.now();
      const isPolled = host.isLive.peek() && (await read());
      // A host that is slow to answer is left as long again for its other work.
      await pause(Math.max(REST_MS_MIN, Math.min(Date.now() - startedAt, 5_000)));
      if (isPolled) await pause(POLL_MS, due.signal);
      else if (!due.signal.aborted) await new Promise((done) => (due.signal.onabort = done));
    }
  };
  void loop();
  return () => {
    unsubscribe();
    ended.abort();
    due.abort();
  };
}

/** Keeps `workflows` of every host up to date. At rest they are polled only if `isPolled`. */
export function useWorkflowLists(isPolled: boolean) {
  const [all, isVisible] = [hosts.value, useIsPageVisible()];
  useEffect(() => {
    const stops = (isVisible ? all : []).map((host) =>
      keepReading(host, async () => {
        try {
          const workflows = await host.call("workflows", {});
          host.workflows.value = workflows;
          return isPolled || workflows.some(isActive);
        } catch (error) {
          host.workflows.value = Failure.from(error);
          return isPolled && host.workflows.value.code !== "unsupported_command";
        }
      }),
    );
    return () => stops.forEach((stop) => stop());
  }, [all, isVisible, isPolled]);
}

export function workflowsOf(host: Host): Workflow[] {
  const known = host.workflows.value;
  return Array.isArray(known) ? known : [];
}

/** Like `useLoaded`, for what a workflow changes. `reload` keeps the old value on screen. */
export function useReread<Value>(
  host: Host,
  load: () => Promise<Value>,
  subject: string,
): Loaded<Value> {
  const [outcome, setOutcome] = useState<{ value?: Value; failure?: Failure }>();
  const [attempt, setAttempt] = useState(0);
  const isVisible = useIsPageVisible();
  useEffect(() => {
    if (!isVisible) return undefined;
    let isCurrent = true;
    const stop = keepReading(host, async () => {
      const next = await load().then(
        (value) => ({ value }),
        (error: unknown) => ({ failure: Failure.from(error) }),
      );
      if (isCurrent) setOutcome(next);
      return "value" in next;
    });
    return () => {
      isCurrent = false;
      stop();
    };
    // eslint-disable-next-line hooks/exhaustive-deps -- `subject` stands for `load`.
  }, [host, subject, isVisible, attempt]);
  return { ...outcome, reload: () => setAttempt(attempt + 1) };
}
