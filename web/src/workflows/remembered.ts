// What this device remembers about a host's workflows. It is erased with that host's drafts.
import type { Workflow } from "../protocol/schema";
import { draftOf } from "../state/drafts";
import type { Host } from "../state/host";
import { endingOf } from "./status";

const ENDINGS_MAX = 200;

const endings = (host: Host) => draftOf(host.id, "seen-workflows");

export const seenEndings = (host: Host) => endings(host).text.split("\n");

export function markSeen(host: Host, workflow: Workflow) {
  const [seen, ending] = [seenEndings(host), endingOf(workflow)];
  if (!seen.includes(ending)) endings(host).set([...seen, ending].slice(-ENDINGS_MAX).join("\n"));
}

/** The host keeps a workflow's plan but not its text, which is needed to edit it later. */
export const textOf = (host: Host, id: string) => draftOf(host.id, `workflow-text.${id}`);
