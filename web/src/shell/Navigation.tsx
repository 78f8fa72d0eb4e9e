import { ChartColumn, Inbox, Layers, Plus, Search, Settings, Workflow } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { href, route } from "../routes";
import { inFamilies } from "../sessions/families";
import { statusOf } from "../sessions/status";
import { allRequests, allSessions, hosts } from "../state/hosts";
import { plural } from "../ui/format";
import { useMediaQuery } from "../ui/hooks";

const SESSIONS_MAX = 20;
/** For the screens that have no tab of their own. */
const TAB_OF: Record<string, string> = {
  requests: "",
  removed: "sessions",
  import: "new",
  groups: "sessions",
  cluster: "settings",
  "new-workflow": "workflows",
};

/** A bar of tabs on a phone, and a sidebar on a desktop. */
export function Navigation() {
  const [screen = "", , id] = route.value.path;
  const waiting = allRequests.value.length;
  const hasSidebar = useMediaQuery("(min-width: 60rem)");
  const canRun = hosts.value.some((host) => host.can("control"));
  useEffect(() => {
    if ("setAppBadge" in navigator) navigator.setAppBadge(waiting).catch(() => undefined);
  }, [waiting]);
  const tabs = [
    { path: "", label: "Inbox", Icon: Inbox },
    { path: "sessions", label: "Sessions", Icon: Layers },
    { path: "workflows", label: "Workflows", Icon: Workflow },
    ...(canRun ? [{ path: "new", label: "New", Icon: Plus }] : []),
    { path: "search", label: "Search", Icon: Search },
    { path: "usage", label: "Usage", Icon: ChartColumn },
    { path: "settings", label: "Settings", Icon: Settings },
  ];
  const current = screen === "sessions" && id ? null : (TAB_OF[screen] ?? screen);
  return (
    <nav class="navigation" aria-label="Main">
      <p class="brand">
        <img src="icon.svg" alt="" width={26} height={26} /> Nucleic
      </p>
      <div class="tabs">
        {tabs.map(({ path, label, Icon }) => (
          <a key={path} href={href(path)} aria-current={path === current ? "page" : undefined}>
            <Icon size={20} />
            {label}
            {!path && waiting > 0 && <span class="count">{waiting}</span>}
          </a>
        ))}
      </div>
      <span class="visually-hidden" role="status">
        {waiting > 0 && `${plural(waiting, "request")} waiting`}
      </span>
      {hasSidebar && <SessionLinks currentId={id} />}
    </nav>
  );
}

function SessionLinks({ currentId }: { currentId?: string }) {
  return (
    <ul class="session-links" aria-label="Sessions">
      {inFamilies(allSessions.value)
        .slice(0, SESSIONS_MAX)
        .map(({ host, session, depth }) => {
          const { label, tone } = statusOf(session);
          return (
            <li key={host.id + session.id} style={{ paddingLeft: `${depth}rem` }}>
              <a
                href={href("sessions", host.id, session.id)}
                aria-current={session.id === currentId ? "page" : undefined}
              >
                <span
                  class={`dot ${host.isLive.value ? tone : "muted"}`}
                  role="img"
                  aria-label={label}
                  title={label}
                />
                <span class="truncated">{session.name}</span>
              </a>
            </li>
          );
        })}
    </ul>
  );
}
