import { Compass } from "lucide-preact";
import { useErrorBoundary } from "preact/hooks";
import { Inbox } from "../inbox/Inbox";
import { RequestScreen } from "../inbox/RequestScreen";
import { Failure } from "../protocol/failure";
import { href, route } from "../routes";
import { SessionList } from "../sessions/SessionList";
import { Pairing } from "../settings/Pairing";
import { hosts } from "../state/hosts";
import { Screen } from "../ui/parts";
import { lazy } from "../ui/lazy";
import { Empty, Problem } from "../ui/states";
import { LinkBanners } from "./LinkBanners";
import { Navigation } from "./Navigation";
import { Toasts } from "./Toasts";

const Import = lazy(async () => (await import("../sessions/Import")).Import);
const Removed = lazy(async () => (await import("../sessions/Removed")).Removed);
const Search = lazy(async () => (await import("../search/Search")).Search);
const NewSession = lazy(async () => (await import("../sessions/NewSession")).NewSession);
const SessionScreen = lazy(async () => (await import("../sessions/SessionScreen")).SessionScreen);
const Settings = lazy(async () => (await import("../settings/Settings")).Settings);
const Usage = lazy(async () => (await import("../usage/Usage")).Usage);
const Workflows = lazy(async () => (await import("../workflows/WorkflowList")).WorkflowList);
const Workflow = lazy(async () => (await import("../workflows/WorkflowScreen")).WorkflowScreen);
const NewWorkflow = lazy(async () => (await import("../workflows/NewWorkflow")).NewWorkflow);
const Nodes = lazy(async () => (await import("../cluster/Nodes")).Nodes);
const Group = lazy(async () => (await import("../workflows/Comparison")).GroupScreen);

export function App() {
  const isPaired = hosts.value.length > 0;
  const path = isPaired ? route.value.path : ["pair"];
  const address = path.slice(0, 3).join("/");
  return (
    <div class="app">
      {isPaired && <Navigation />}
      <main>
        <LinkBanners />
        <CurrentScreen key={address} path={path} />
        <Toasts />
      </main>
    </div>
  );
}

function CurrentScreen({ path: [screen, hostId, id, tab] }: { path: string[] }) {
  const [error, retry] = useErrorBoundary() as [unknown, () => void];
  if (error)
    return (
      <Screen title="Something went wrong">
        <Problem failure={Failure.from(error)} onRetry={retry} />
      </Screen>
    );

  const host = hosts.value.find((each) => each.id === hostId);
  if (screen === undefined) return <Inbox />;
  if (screen === "sessions" && !hostId) return <SessionList />;
  if (screen === "sessions" && host && id) return <SessionScreen host={host} id={id} tab={tab} />;
  if (screen === "requests" && host && id) return <RequestScreen host={host} id={id} />;
  if (screen === "workflows" && !hostId) return <Workflows />;
  if (screen === "workflows" && host && id) return <Workflow host={host} id={id} tab={tab} />;
  if (screen === "groups" && host && id) return <Group host={host} group={id} />;
  if (screen === "cluster" && host) return <Nodes host={host} />;
  if (screen === "new-workflow") return <NewWorkflow />;
  if (screen === "new") return <NewSession />;
  if (screen === "import") return <Import />;
  if (screen === "removed") return <Removed />;
  if (screen === "search") return <Search />;
  if (screen === "usage") return <Usage />;
  if (screen === "settings") return <Settings />;
  if (screen === "pair") return <Pairing />;
  return (
    <Screen title="Not found">
      <Empty icon={Compass} title="There is nothing at this address">
        <p>It may belong to a host that this device is not paired with.</p>
        <a class="button" href={href()}>
          Open the inbox
        </a>
      </Empty>
    </Screen>
  );
}
