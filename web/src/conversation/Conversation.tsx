import { ArrowDown } from "lucide-preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { RequestCard } from "../inbox/RequestCard";
import type { Approval } from "../protocol/schema";
import { href } from "../routes";
import type { SessionProps } from "../sessions/SessionScreen";
import { Button } from "../ui/controls";
import { Loading, Problem } from "../ui/states";
import { useVirtualList, VirtualList } from "../ui/VirtualList";
import { Composer } from "./Composer";
import type { Entry } from "./entries";
import { EntryView } from "./EntryView";
import { Transcript } from "./transcript";

const LOAD_WITHIN_ENTRIES = 15;

type Item = Entry | { type: "request"; key: string; request: Approval; position: number };

export function Conversation({ host, session }: SessionProps) {
  const create = () => new Transcript(host.call, session.id);
  const [transcript, setTranscript] = useState(create);
  useEffect(() => {
    void transcript.follow();
    return () => transcript.close();
  }, [transcript]);
  const [entries, failure] = [transcript.entries.value, transcript.failure.value];
  return (
    <>
      {entries ? (
        <Entries host={host} session={session} transcript={transcript} entries={entries} />
      ) : (
        <div class="scroller">{!failure && <Loading what="the conversation" />}</div>
      )}
      {failure && (
        <div class="column">
          <Problem failure={failure} onRetry={() => setTranscript(create())} />
        </div>
      )}
      <Composer host={host} session={session} canSteer={transcript.canSteer} />
    </>
  );
}

function Entries({
  host,
  session,
  transcript,
  entries,
}: SessionProps & { transcript: Transcript; entries: Entry[] }) {
  const [unfolded] = useState(() => new Set<number>());
  const requests = host.requests.value;
  const items = useMemo((): Item[] => {
    const own = requests.filter((request) => request.session === session.id);
    return [
      ...entries,
      ...own.map((request, position) => ({
        type: "request" as const,
        key: request.id,
        request,
        position,
      })),
    ];
  }, [entries, requests, session.id]);
  const virtual = useVirtualList(
    items,
    (item) => (item.type === "request" ? 220 : item.type === "reply" ? 90 : 44),
    true,
  );
  const { list } = virtual;

  const needsEarlier =
    transcript.hasEarlier.value && (list.range?.startIndex ?? 0) < LOAD_WITHIN_ENTRIES;
  useEffect(() => {
    if (needsEarlier) void transcript.loadEarlier();
  }, [needsEarlier, transcript, entries]);

  const changes = href("sessions", host.id, session.id, "changes");
  return (
    <div class="conversation">
      {needsEarlier && (
        <div class="floating top">
          <Loading what="earlier messages" />
        </div>
      )}
      <VirtualList of={virtual} label="Conversation" class="entries">
        {(item) =>
          item.type === "request" ? (
            <div class="entry">
              <RequestCard host={host} request={item.request} position={item.position} />
            </div>
          ) : (
            <EntryView entry={item} changes={changes} unfolded={unfolded} />
          )
        }
      </VirtualList>
      {(list.range?.endIndex ?? Infinity) < items.length - 1 && (
        <div class="floating bottom">
          <Button icon={ArrowDown} onClick={virtual.goToEnd}>
            Latest
          </Button>
        </div>
      )}
    </div>
  );
}
