import { useState } from "preact/hooks";
import type { Approval } from "../protocol/schema";
import type { Host } from "../state/host";
import { Segmented } from "../ui/controls";
import { Confirm } from "../ui/Dialog";
import { lastPart, onOneLine, spaced } from "../ui/format";
import { useLoaded } from "../ui/hooks";
import { WhenLoaded } from "../ui/states";

type RuleScope = "session" | "repo" | "everywhere";

interface Props {
  host: Host;
  request: Approval;
  onConfirm: (scope: RuleScope) => Promise<void>;
  onClose: () => void;
}

export function AlwaysDialog({ host, request, onConfirm, onClose }: Props) {
  const [scope, setScope] = useState<RuleScope>("repo");
  const proposed = useLoaded(
    () => host.call("proposed_rules", { approval: request.id, scope }),
    scope,
  );
  return (
    <Confirm
      title="Always allow this?"
      verb="Save and allow"
      disabled={!proposed.value?.length || !host.isLive.value}
      onConfirm={() => onConfirm(scope)}
      onClose={onClose}
    >
      <Segmented<RuleScope>
        label="Where the rule applies"
        value={scope}
        onChange={setScope}
        options={[
          ["session", "Session"],
          ["repo", "Repository"],
          ["everywhere", "Everywhere"],
        ]}
      />
      <WhenLoaded loaded={proposed} what="the rule">
        {(rules) =>
          rules.length ? (
            rules.map((rule) => (
              <div class="stack tight">
                <pre class="code">
                  {rule.effect} {rule.kind} {onOneLine(rule.pattern)}
                </pre>
                <p class="hint">
                  It applies{" "}
                  {rule.repo
                    ? `in ${lastPart(rule.repo)}`
                    : rule.session
                      ? `to ${request.session_name}`
                      : "in every repository"}
                  {rule.risk && `, up to the risk “${spaced(rule.risk)}”`}.
                </p>
              </div>
            ))
          ) : (
            <p>No rule can stand for this request. Allow it once instead.</p>
          )
        }
      </WhenLoaded>
    </Confirm>
  );
}
