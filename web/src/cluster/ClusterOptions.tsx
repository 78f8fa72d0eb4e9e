import { Folded } from "../sessions/LoopOptions";
import { constraintsOf, type Options } from "../sessions/task-options";
import type { Host } from "../state/host";
import { Checkbox, Field, TextArea } from "../ui/controls";
import { joined, plural } from "../ui/format";
import { useLoaded } from "../ui/hooks";

/** Until the host has said otherwise, an earlier choice stands, so that no session starts elsewhere. */
export function useIsClusterOffered(host: Host, wasChosen: boolean): boolean {
  const { value, failure } = useLoaded(() => host.call("cluster_status", {}), host.id);
  return value ? value.length > 0 : wasChosen && failure?.code !== "unsupported_command";
}

interface Props {
  options: Options;
  choose: (changes: Partial<Options>) => void;
}

export function ClusterOptions({ options, choose }: Props) {
  const { cluster, cpu, memory, constraints, sendIgnored } = options;
  const count = constraintsOf(options).length;
  const amount = (name: "cpu" | "memory", label: string) => (
    <Field label={label}>
      <input
        type="number"
        min={1}
        placeholder="The default"
        value={options[name]}
        onInput={(event) => choose({ [name]: event.currentTarget.value })}
      />
    </Field>
  );
  return (
    <>
      <Checkbox checked={cluster} onChange={(cluster) => choose({ cluster })}>
        Run it on the cluster
      </Checkbox>
      {cluster && (
        <Folded
          title="What it needs of a node"
          chosen={joined(
            cpu && `${cpu} MHz`,
            memory && `${memory} MB`,
            count > 0 && plural(count, "constraint"),
            sendIgnored && "sends ignored files",
          )}
        >
          <div class="fields">
            {amount("cpu", "CPU in MHz")}
            {amount("memory", "Memory in MB")}
          </div>
          <Field label="Constraints" hint="Write one on each line.">
            <TextArea
              rows={2}
              autocapitalize="none"
              placeholder="attr.kernel.name = linux"
              value={constraints}
              onText={(constraints) => choose({ constraints })}
            />
          </Field>
          <Checkbox checked={sendIgnored} onChange={(sendIgnored) => choose({ sendIgnored })}>
            Send the ignored files that .worktreeinclude names, which may hold secrets
          </Checkbox>
        </Folded>
      )}
    </>
  );
}
