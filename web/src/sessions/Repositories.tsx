import { FolderGit2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Repository } from "../protocol/schema";
import type { Host } from "../state/host";
import { Button, Field, Select } from "../ui/controls";
import { useLoaded } from "../ui/hooks";
import { Empty, WhenLoaded } from "../ui/states";

export function WithRepositories({
  host,
  children,
}: {
  host: Host;
  children: (repositories: Repository[]) => ComponentChildren;
}) {
  const loaded = useLoaded(() => host.call("repositories", {}), host.id);
  return (
    <WhenLoaded loaded={loaded} what="the repositories">
      {(repositories) =>
        repositories.length ? (
          children(repositories)
        ) : (
          <Empty icon={FolderGit2} title={`${host.name} knows no repository yet`}>
            <p>
              Run <code>nucleic web</code> or <code>nucleic run</code> once inside a repository, and
              it will be listed here.
            </p>
            <Button onClick={loaded.reload}>Look again</Button>
          </Empty>
        )
      }
    </WhenLoaded>
  );
}

export function RepositoryChoice({
  repositories,
  value,
  onChange,
}: {
  repositories: Repository[];
  value: string;
  onChange: (path: string) => void;
}) {
  const labelOf = (each: Repository) =>
    repositories.some((other) => other !== each && other.name === each.name)
      ? each.path
      : each.name;
  return (
    <Field label="Repository">
      <Select
        value={value}
        onChange={onChange}
        options={repositories.map((each) => [each.path, labelOf(each)])}
      />
    </Field>
  );
}
