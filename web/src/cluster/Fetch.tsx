import type { Fetched } from "../protocol/schema";
import { Note } from "../ui/states";

export function FetchOutcome({ result }: { result: Fetched }) {
  const { branch, repo, commit, has_uncommitted, left_out: leftOut } = result;
  return (
    <section class="card stack" role="status">
      <h2 class="good">Fetched as {branch}</h2>
      <p class="prewrap">
        That branch of {repo} is now at <code>{commit.slice(0, 10)}</code>. Nothing has landed.
        {has_uncommitted && " Its last commit holds what the agent had not committed."}
      </p>
      {leftOut.length > 0 && (
        <Note tone="attention">
          <p>These stay behind on the node: {leftOut.join(", ")}</p>
        </Note>
      )}
    </section>
  );
}
