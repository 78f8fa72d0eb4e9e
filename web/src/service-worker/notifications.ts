/** All that a push holds. The ids say nothing to anyone who is not paired with the host. */
export interface Push {
  kind?: string;
  host?: string;
  session?: string | null;
  approval?: string | null;
  workflow?: string | null;
  count?: number;
}

const WORDING: Record<string, [title: string, body: string] | undefined> = {
  approval: ["An agent needs you", "Open the request to answer it."],
  failed: ["A session has stopped", "Open it to see why."],
  finished: ["An agent has finished", "Open the session to review its work."],
  test: ["Notifications work", "This is how Nucleic will reach you."],
};

const WORKFLOW_WORDING: typeof WORDING = {
  failed: ["A workflow has stopped", "Open its report to see why."],
  finished: ["A workflow has finished", "Open its report to review the work."],
};

function pathOf({ host = "", session, approval, workflow }: Push): string[] {
  if (approval) return ["requests", host, approval];
  if (workflow) return ["workflows", host, workflow, "report"];
  return session ? ["sessions", host, session] : [];
}

export function notificationFor(push: Push) {
  const { kind = "", host = "", session, workflow, count = 1 } = push;
  const wording = (workflow ? WORKFLOW_WORDING : WORDING)[kind];
  const [title, body] = wording ?? ["Nucleic has news", "Open the inbox to see it."];
  return {
    title,
    body: count > 1 ? `There are ${count} updates.` : body,
    // News of a session or a workflow replaces the earlier news of it.
    tag: `${host}/${session ?? workflow ?? kind}`,
    route: `#/${pathOf(push).map(encodeURIComponent).join("/")}`,
  };
}
