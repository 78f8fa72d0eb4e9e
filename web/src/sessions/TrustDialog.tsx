import type { Host } from "../state/host";
import { Code } from "../text/highlight";
import { Confirm } from "../ui/Dialog";
import { revealed } from "../ui/format";
import { useLoaded } from "../ui/hooks";
import { WhenLoaded } from "../ui/states";

interface Props {
  host: Host;
  repo: string;
  onTrusted: () => Promise<void> | void;
  onClose: () => void;
}

/** Shows the commands in a repository's settings, before any of them may run. */
export function TrustDialog({ host, repo, onTrusted, onClose }: Props) {
  const loaded = useLoaded(() => host.call("repo_settings", { repo }), repo);
  const trust = async () => {
    if (loaded.value) await host.call("trust", { shown: loaded.value });
    await onTrusted();
  };
  return (
    <Confirm
      title="Trust this repository's settings?"
      verb="Trust and go on"
      disabled={loaded.value === undefined || !host.isLive.value}
      onConfirm={trust}
      onClose={onClose}
    >
      <WhenLoaded loaded={loaded} what="the settings">
        {(settings) =>
          settings && (
            <>
              <p>
                <code>{settings.path}</code> is new or has changed. Its commands will run on{" "}
                {host.name} without asking.
              </p>
              {(["setup", "check", "teardown", "base"] as const).map(
                (name) =>
                  settings[name] && (
                    <div key={name} class="field">
                      <span class="label">{name}</span>
                      <Code text={revealed(settings[name])} language="bash" />
                    </div>
                  ),
              )}
            </>
          )
        }
      </WhenLoaded>
    </Confirm>
  );
}
