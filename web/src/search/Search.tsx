import { Search as SearchIcon } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { SearchHit } from "../protocol/schema";
import { href, route, setQuery } from "../routes";
import { hasNews, WaitingForHosts } from "../shell/WaitingForHosts";
import type { Host } from "../state/host";
import { hosts } from "../state/hosts";
import { marked, splitAt } from "../text/marks";
import { Button } from "../ui/controls";
import { joined, lastPart, plural } from "../ui/format";
import { useLoaded } from "../ui/hooks";
import { Age, Badge, Screen } from "../ui/parts";
import { Empty, WhenLoaded } from "../ui/states";

const TYPING_PAUSE_MS = 250;
const FIRST_HITS = 30;
const HITS_MAX = 1_000;

/** The words are in the fragment of the address, which a browser sends to no server. */
export function Search() {
  const typed = route.value.query.get("q") ?? "";
  const [text, setText] = useState(typed.trim());
  useEffect(() => {
    const timer = setTimeout(() => setText(typed.trim()), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (!input.current?.value) input.current?.focus();
  }, []);
  return (
    <Screen title="Search">
      <input
        ref={input}
        type="search"
        aria-label="Search all sessions"
        placeholder="Words, commands or file names"
        autocomplete="off"
        autocapitalize="none"
        spellcheck={false}
        value={typed}
        onInput={(event) => setQuery("q", event.currentTarget.value)}
      />
      {text ? (
        hosts.value.map((host) => (
          <section key={host.id} class="stack tight">
            {hosts.value.length > 1 && <h2 class="section-title">{host.name}</h2>}
            {hasNews(host) ? (
              <Hits key={text} host={host} text={text} />
            ) : (
              <WaitingForHosts among={[host]} what="the hits" />
            )}
          </section>
        ))
      ) : (
        <Empty icon={SearchIcon} title="Find anything that was said or run">
          <p>This covers the prompts, replies and commands of all sessions, removed ones too.</p>
        </Empty>
      )}
    </Screen>
  );
}

function Hits({ host, text }: { host: Host; text: string }) {
  const [limit, setLimit] = useState(FIRST_HITS);
  const loaded = useLoaded(() => host.call("search", { text, limit }), text, limit);
  if (!loaded.value && host.problem.value)
    return <WaitingForHosts among={[host]} what="the hits" />;
  return (
    <WhenLoaded loaded={loaded} what="the hits">
      {(hits) => (
        <>
          <p class="hint" role="status">
            {!hits.length
              ? "Nothing holds all of these words. Try fewer."
              : hits.length < limit
                ? plural(hits.length, "hit")
                : `The best ${limit} hits`}
          </p>
          {hits.length > 0 && (
            <ul class="card rows">
              {hits.map((hit) => (
                <Hit key={`${hit.session} ${hit.seq}`} host={host} hit={hit} />
              ))}
            </ul>
          )}
          {hits.length === limit && limit < HITS_MAX && (
            <Button onClick={() => setLimit(Math.min(limit * 4, HITS_MAX))}>Show more</Button>
          )}
        </>
      )}
    </WhenLoaded>
  );
}

function Hit({ host, hit }: { host: Host; hit: SearchHit }) {
  const kind = hit.tool ?? (hit.kind === "prompt_queued" ? "Prompt" : "Reply");
  return (
    <li>
      <a class="list-row hit" href={`${href("sessions", host.id, hit.session)}?at=${hit.seq}`}>
        <span class="row">
          <b class="truncated grow">{hit.name}</b>
          {hit.archived && <Badge tone="muted">Removed</Badge>}
        </span>
        <span class={hit.tool ? "snippet command" : "snippet"}>
          {marked(splitAt(hit.snippet, hit.matches))}
        </span>
        <span class="row hint">
          <span class="truncated grow">{joined(kind, lastPart(hit.repo), hit.agent)}</span>
          <Age stamp={hit.time} />
        </span>
      </a>
    </li>
  );
}
