import { ChevronLeft } from "lucide-preact";
import { useEffect } from "preact/hooks";
import type { Workflow } from "../protocol/schema";
import { href } from "../routes";
import { hasNews, WaitingForHosts } from "../shell/WaitingForHosts";
import type { Host } from "../state/host";
import { cost, joined, lastPart } from "../ui/format";
import { useIsPageVisible, useTitle } from "../ui/hooks";
import { lazy } from "../ui/lazy";
import { Badge, Screen } from "../ui/parts";
import { WhenLoaded } from "../ui/states";
import { BestOf } from "./Comparison";
import { markSeen, textOf } from "./remembered";
import { Report } from "./Report";
import { isActive, useReread } from "./rereading";
import { duration, statusOf } from "./status";
import { Tasks } from "./Tasks";
import { WorkflowActions } from "./WorkflowActions";

const Changes = lazy(async () => (await import("./WorkflowChanges")).WorkflowChanges);

export interface WorkflowProps {
  host: Host;
  workflow: Workflow;
}

export function WorkflowScreen({ host, id, tab = "" }: { host: Host; id: string; tab?: string }) {
  const loaded = useReread(host, () => host.call("workflow", { workflow: id }), id);
  const workflow = loaded.value;
  if (!hasNews(host) || !workflow)
    return (
      <Screen title="Workflow">
        {hasNews(host) ? (
          <WhenLoaded loaded={loaded} what="the workflow">
            {() => null}
          </WhenLoaded>
        ) : (
          <WaitingForHosts among={[host]} what="the workflow" />
        )}
      </Screen>
    );
  const Tab =
    workflow.kind !== "file"
      ? BestOf
      : tab === "report"
        ? Report
        : tab === "changes"
          ? Changes
          : Tasks;
  return (
    <>
      <Header host={host} workflow={workflow} tab={tab} onChanged={loaded.reload} />
      <Tab host={host} workflow={workflow} />
    </>
  );
}

function Header({
  host,
  workflow,
  tab,
  onChanged,
}: WorkflowProps & { tab: string; onChanged: () => void }) {
  useTitle(workflow.name);
  const isVisible = useIsPageVisible();
  useEffect(() => {
    if (isVisible && !isActive(workflow)) markSeen(host, workflow);
    const kept = textOf(host, workflow.id);
    if (workflow.status === "landed" && kept.text) kept.set("");
  }, [host, workflow, isVisible]);
  const { label, tone } = statusOf(workflow);
  const link = (path: string) => ({
    href: href("workflows", host.id, workflow.id, ...(path ? [path] : [])),
    "aria-current": path === tab ? ("page" as const) : undefined,
  });
  return (
    <header class="session-header">
      <div class="row">
        <a class="button quiet icon-only back" href={href("workflows")} aria-label="All workflows">
          <ChevronLeft size={22} />
        </a>
        <div class="grow">
          <h1 class="truncated" tabIndex={-1}>
            {workflow.name}
          </h1>
          <p class="hint truncated">
            {joined(lastPart(workflow.repo), cost(workflow.cost_usd), duration(workflow.seconds))}
          </p>
        </div>
        <span role="status">
          <Badge tone={host.isLive.value ? tone : "muted"}>{label}</Badge>
        </span>
        {host.can("control") && (
          <WorkflowActions host={host} workflow={workflow} onChanged={onChanged} />
        )}
      </div>
      <nav aria-label="Workflow">
        {workflow.kind === "file" ? (
          <>
            <a {...link("")}>Graph</a>
            <a {...link("report")}>Report</a>
            <a {...link("changes")}>Changes</a>
          </>
        ) : (
          <a {...link(tab)}>Comparison</a>
        )}
      </nav>
    </header>
  );
}
