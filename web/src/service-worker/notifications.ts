/** All that a push holds. The ids say nothing to anyone who is not paired with the host. */
export interface Push {
  kind?: string;
  host?: string;
  session?: string | null;
  approval?: string | null;
  count?: number;
}

const WORDING: Record<string, [title: string, body: string] | undefined> = {
  approval: ["An agent needs you", "Open the request to answer it."],
  failed: ["A session has stopped", "Open it to see why."],
  finished: ["An agent has finished", "Open the session to review its work."],
  test: ["Notifications work", "This is how Nucleic will reach you."],
};

export function notificationFor({ kind = "", host = "", session, approval, count = 1 }: Push) {
  const [title, body] = WORDING[kind] ?? ["Nucleic has news", "Open the inbox to see it."];
  const path = approval ? ["requests", host, approval] : session ? ["sessions", host, session] : [];
  return {
    title,
    body: count > 1 ? `There are ${count} updates.` : body,
    tag: `${host}/${session ?? kind}`, // News of a session replaces the earlier news of it.
    route: `#/${path.map(encodeURIComponent).join("/")}`,
  };
}
