import { ChartColumn } from "lucide-preact";
import type { UsageSummary, UsageTotal } from "../protocol/schema";
import { route, setQuery } from "../routes";
import { useHostChoice } from "../shell/WaitingForHosts";
import type { Host } from "../state/host";
import { Segmented } from "../ui/controls";
import { cost, costOf, count, lastPart, plural } from "../ui/format";
import { useLoaded } from "../ui/hooks";
import { Screen } from "../ui/parts";
import { Empty, WhenLoaded } from "../ui/states";
import { DailyChart } from "./DailyChart";

const PERIODS = ["7", "30", "90"];
const tokensOf = (total: UsageTotal) => (total.tokens_in ?? 0) + (total.tokens_out ?? 0);

export function Usage() {
  const { host, chooser, fallback } = useHostChoice("view", "the usage");
  return (
    <Screen title="Usage" actions={chooser}>
      {host ? <HostUsage host={host} /> : fallback}
    </Screen>
  );
}

function HostUsage({ host }: { host: Host }) {
  const { query } = route.value;
  const period = PERIODS.find((each) => each === query.get("days")) ?? "7";
  const loaded = useLoaded(
    async () => {
      // Days are those of the host's time zone, which may differ from this device's.
      const { today } = await host.call("usage", { since: new Date().toISOString().slice(0, 10) });
      const days = daysEndingOn(today.key ?? new Date().toISOString().slice(0, 10), Number(period));
      return { days, usage: await host.call("usage", { since: days[0] }) };
    },
    `${host.id} ${period}`,
    host.connection.details.value,
  );
  const unit =
    query.get("unit") ?? (loaded.value?.usage.total.cost_usd === null ? "tokens" : "cost");
  return (
    <>
      <div class="row wrapping spread">
        <Segmented
          label="Period"
          value={period}
          onChange={(value) => setQuery("days", value)}
          options={PERIODS.map((each) => [each, `${each} d`])}
        />
        <Segmented
          label="Unit"
          value={unit}
          onChange={(value) => setQuery("unit", value)}
          options={[
            ["cost", "Cost"],
            ["tokens", "Tokens"],
          ]}
        />
      </div>
      <WhenLoaded loaded={loaded} what="the usage">
        {({ days, usage }) =>
          usage.total.sessions ? (
            <Summary days={days} usage={usage} isCost={unit === "cost"} />
          ) : (
            <Empty icon={ChartColumn} title={`Nothing was used in the last ${period} days`}>
              <p>Start a session, or choose a longer period.</p>
            </Empty>
          )
        }
      </WhenLoaded>
    </>
  );
}

function Summary({
  days,
  usage,
  isCost,
}: {
  days: string[];
  usage: UsageSummary;
  isCost: boolean;
}) {
  const valueOf = (total?: UsageTotal) =>
    !total ? 0 : isCost ? (total.cost_usd ?? 0) : tokensOf(total);
  const format: typeof cost = isCost ? cost : count;
  const shown = (total: UsageTotal) =>
    isCost && total.cost_usd === null && total.sessions
      ? "Unknown"
      : format(valueOf(total), total.cost_is_estimate);
  const budget = isCost ? usage.day_budget_usd : usage.day_budget_tokens;
  const uncosted = usage.total.sessions_without_cost;
  return (
    <>
      <dl class="totals">
        <div class="card">
          <dt>Today{budget !== null && `, of ${format(budget)}`}</dt>
          <dd>{shown(usage.today)}</dd>
        </div>
        <div class="card">
          <dt>{days.length} days</dt>
          <dd>{shown(usage.total)}</dd>
        </div>
        <div class="card">
          <dt>Sessions</dt>
          <dd>{usage.total.sessions}</dd>
        </div>
      </dl>
      <DailyChart
        title={isCost ? "Cost per day" : "Tokens per day"}
        format={format}
        days={days.map((day) => ({
          day,
          value: valueOf(usage.days.find(({ key }) => key === day)),
          isEstimate: usage.days.some((each) => each.key === day && each.cost_is_estimate),
        }))}
      />
      {usage.total.cost_is_estimate && (
        <p class="hint">A cost with ~ is estimated from tokens and the prices in config.toml.</p>
      )}
      {isCost && uncosted > 0 && (
        <p class="hint">
          The cost leaves out {plural(uncosted, "session")} whose agent reports none.
        </p>
      )}
      <Totals title="Repository" totals={usage.repos} />
      <Totals title="Agent" totals={usage.agents} />
    </>
  );
}

function Totals({ title, totals }: { title: string; totals: UsageTotal[] }) {
  return (
    <div class="card">
      <table class="figures">
        <thead>
          <tr>
            <th>{title}</th>
            <th>Sessions</th>
            <th>Tokens</th>
            <th>Cost</th>
          </tr>
        </thead>
        <tbody>
          {totals.map((total) => (
            <tr key={total.key}>
              <th scope="row" title={total.key ?? undefined}>
                {lastPart(total.key) || "(purged)"}
              </th>
              <td>{total.sessions}</td>
              <td>{total.tokens_in === null ? "–" : count(tokensOf(total))}</td>
              <td>{costOf(total) || "–"}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function daysEndingOn(last: string, length: number): string[] {
  return Array.from({ length }, (_, index) =>
    new Date(Date.parse(last) - (length - 1 - index) * 86_400_000).toISOString().slice(0, 10),
  );
}
