import { ArrowDown } from "lucide-preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Thumbnails } from "../attachments/SentFiles";
import { AbsentConversation } from "../cluster/Absence";
import { isAtHand, isCutOff, isLostNode, isUnplaced } from "../cluster/placement";
import { RequestCard } from "../inbox/RequestCard";
import type { Approval } from "../protocol/schema";
import { route, setQuery } from "../routes";
import { ForkDialog } from "../sessions/ForkDialog";
import { RewindDialog } from "../sessions/RewindDialog";
import type { SessionProps } from "../sessions/SessionScreen";
import { Button } from "../ui/controls";
import { Loading, Problem } from "../ui/states";
import { useVirtualList, VirtualList } from "../ui/VirtualList";
import { Composer } from "./Composer";
import { entryAt, type Entry } from "./entries";
import { EntryView } from "./EntryView";
import { PromptView } from "./PromptView";
import { Transcript } from "./transcript";
import { TurnEnd, type TurnAction } from "./TurnEnd";

const LOAD_WITHIN_ENTRIES = 15;
const NODE_RETRY_MS = 1_000;

type Item = Entry | { type: "request"; key: string; request: Approval; position: number };

/** It opens at its end, or at the event that `at` in the address names. */
export function Conversation(props: SessionProps) {
  const seq = Number(route.value.query.get("at"));
  const at = Number.isSafeInteger(seq) && seq > 0 ? seq : undefined;
  return <ConversationAt key={at ?? 0} {...props} at={at} />;
}

const leavePlace = () => setQuery("at", "");

function ConversationAt({ host, session, at }: SessionProps & { at?: number }) {
  const create = () => new Transcript(host.call, session.id, at);
  const [transcript, setTranscript] = useState(create);
  useEffect(() => {
    void transcript.follow();
    return () => transcript.close();
  }, [transcript]);
  const [entries, failure] = [transcript.entries.value, transcript.failure.value];
  const hasLostNode = failure !== null && isLostNode(failure);
  const isDueAgain = hasLostNode && !isCutOff(session);
  useEffect(() => {
    if (!isDueAgain) return undefined;
    const timer = setTimeout(() => setTranscript(transcript.again()), NODE_RETRY_MS);
    return () => clearTimeout(timer);
  }, [isDueAgain, transcript]);
  return (
    <>
      {entries && !isUnplaced(session) ? (
        <Entries host={host} session={session} transcript={transcript} entries={entries} />
      ) : (
        <div class="scroller" tabIndex={0}>
          {isAtHand(session) ? (
            !failure && <Loading what="the conversation" />
          ) : (
            <AbsentConversation session={session} />
          )}
        </div>
      )}
      {failure && !(hasLostNode && isCutOff(session)) && (
        <div class="column">
          <Problem failure={failure} onRetry={() => setTranscript(create())} />
        </div>
      )}
      <Composer host={host} session={session} canSteer={transcript.canSteer} onSent={leavePlace} />
    </>
  );
}

function Entries({
  transcript,
  entries,
  ...shared
}: SessionProps & { transcript: Transcript; entries: Entry[] }) {
  const { host, session } = shared;
  const { at } = transcript;
  const found = useMemo(() => (at ? entryAt(entries, at) : undefined), [entries, at]);
  const [unfolded] = useState(() => new Set(found && [found.key]));
  const [thumbnails] = useState<Thumbnails>(() => new Map());
  const [chosen, setChosen] = useState<TurnAction>();
  const [requests, hasLater] = [host.requests.value, transcript.hasLater.value];
  const items = useMemo((): Item[] => {
    const own = hasLater ? [] : requests.filter((request) => request.session === session.id);
    return [
      ...entries,
      ...own.map((request, position) => ({
        type: "request" as const,
        key: request.id,
        request,
        position,
      })),
    ];
  }, [entries, requests, hasLater, session.id]);
  const virtual = useVirtualList(
    items,
    (item) => (item.type === "request" ? 220 : item.type === "reply" ? 90 : 44),
    { opensAt: found && items.indexOf(found), hasLater },
  );
  const { startIndex = 0, endIndex = Infinity } = virtual.list.range ?? {};

  const needsEarlier = transcript.hasEarlier.value && startIndex < LOAD_WITHIN_ENTRIES;
  const needsLater = hasLater && endIndex > items.length - LOAD_WITHIN_ENTRIES;
  useEffect(() => {
    if (needsEarlier) void transcript.loadEarlier();
    if (needsLater) transcript.loadLater();
  }, [needsEarlier, needsLater, transcript, entries]);

  const viewOf = (item: Item) =>
    item.type === "request" ? (
      <div class="entry">
        <RequestCard host={host} request={item.request} position={item.position} />
      </div>
    ) : item.type === "prompt" ? (
      <PromptView {...shared} entry={item} entries={entries} thumbnails={thumbnails} />
    ) : item.type === "turn_end" ? (
      <TurnEnd {...shared} entry={item} onChoose={setChosen} />
    ) : (
      <EntryView entry={item} unfolded={unfolded} />
    );
  const Dialog = chosen?.action === "fork" ? ForkDialog : RewindDialog;
  return (
    <div class="conversation">
      {needsEarlier && (
        <div class="floating top">
          <Loading what="earlier messages" />
        </div>
      )}
      <VirtualList of={virtual} label="Conversation" class="entries">
        {(item) =>
          item === found ? (
            <div class="found" role="group" aria-label="Search hit">
              {viewOf(item)}
            </div>
          ) : (
            viewOf(item)
          )
        }
      </VirtualList>
      {(hasLater || endIndex < items.length - 1) && (
        <div class="floating bottom">
          <Button icon={ArrowDown} onClick={at ? leavePlace : virtual.goToEnd}>
            Latest
          </Button>
        </div>
      )}
      {chosen && <Dialog {...shared} turn={chosen.turn} onClose={() => setChosen(undefined)} />}
    </div>
  );
}
