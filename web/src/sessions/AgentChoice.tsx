import type { Agent } from "../protocol/schema";
import type { Host } from "../state/host";
import { Field, Select } from "../ui/controls";
import { useLoaded } from "../ui/hooks";

export const useInstalledAgents = (host: Host) =>
  useLoaded(async () => (await host.call("agents", {})).filter((each) => each.installed), host.id);

export function AgentChoice({
  agents,
  value,
  onChange,
}: {
  agents: Agent[];
  value: string;
  onChange: (name: string) => void;
}) {
  return (
    <Field label="Agent">
      <Select
        value={value}
        onChange={onChange}
        options={agents.map(({ name, installed }) => [
          name,
          installed ? name : `${name} (not installed)`,
        ])}
      />
    </Field>
  );
}
