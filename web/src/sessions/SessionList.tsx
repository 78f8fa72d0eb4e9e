import { Archive, Layers, SearchX } from "lucide-preact";
import { href, route, setQuery } from "../routes";
import { hasNews, WaitingForHosts } from "../shell/WaitingForHosts";
import { allSessions, hosts } from "../state/hosts";
import { Button } from "../ui/controls";
import { Screen } from "../ui/parts";
import { Empty } from "../ui/states";
import { inFamilies } from "./families";
import { SessionRows } from "./SessionRows";
import { GROUPS, statusOf, warningsOf } from "./status";

export function SessionList() {
  return (
    <Screen
      title="Sessions"
      actions={
        <a class="button quiet" href={href("removed")}>
          <Archive size={17} /> Removed
        </a>
      }
    >
      {!hosts.value.some(hasNews) ? (
        <WaitingForHosts what="the sessions" />
      ) : allSessions.value.length ? (
        <Groups />
      ) : (
        <Empty icon={Layers} title="No sessions yet">
          <p>A session is one agent, working on one task in a worktree of its own.</p>
          {hosts.value.some((host) => host.can("control")) ? (
            <a class="button primary" href={href("new")}>
              Start a session
            </a>
          ) : (
            <p>
              Start one on the host with <code>nucleic run</code>.
            </p>
          )}
        </Empty>
      )}
    </Screen>
  );
}

function Groups() {
  const filter = route.value.query.get("filter") ?? "";
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const matching = allSessions.value.filter(({ host, session }) => {
    if (!words.length) return true;
    const { name, prompt, repo, agent, group, status } = session;
    const text = [
      name,
      prompt,
      repo,
      agent,
      group,
      status,
      statusOf(session).label,
      warningsOf(session),
      session.needs_text,
      session.workflow_name,
      session.host,
      host.name,
    ]
      .join(" ")
      .toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const listed = inFamilies(matching);
  return (
    <>
      <input
        type="search"
        aria-label="Filter"
        placeholder="Filter by name, task or status"
        value={filter}
        onInput={(event) => setQuery("filter", event.currentTarget.value)}
      />
      {Object.entries(GROUPS).map(([group, title]) => {
        const sessions = listed.filter((each) => each.group === group);
        return sessions.length > 0 && <SessionRows key={group} title={title} sessions={sessions} />;
      })}
      {!matching.length && (
        <Empty icon={SearchX} title="No session matches">
          <Button onClick={() => setQuery("filter", "")}>Clear the filter</Button>
        </Empty>
      )}
    </>
  );
}
