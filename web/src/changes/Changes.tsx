import { ChevronRight, FileCheck, RefreshCw } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Diff } from "../protocol/schema";
import { route, setQuery } from "../routes";
import type { SessionProps } from "../sessions/SessionScreen";
import { isInTurn } from "../sessions/status";
import { Button, Segmented, Select } from "../ui/controls";
import { onOneLine, plural } from "../ui/format";
import { useLoaded, useMediaQuery } from "../ui/hooks";
import { LineCounts } from "../ui/parts";
import { Empty, WhenLoaded } from "../ui/states";
import { useVirtualList, VirtualList } from "../ui/VirtualList";
import { DiffRows } from "./DiffRows";
import { itemsOf, type Item } from "./items";
import { parsePatch } from "./patch";

const ROW_PIXELS = 20;

export function Changes({ host, session }: SessionProps) {
  const turn = route.value.query.get("turn") ?? "";
  const load = () =>
    host.call("diff", { session: session.id, turn: turn ? Number(turn) : null, binary: false });
  const [refreshes, setRefreshes] = useState(0);
  // The files are read again when a turn starts or ends, and after a rewind, a merge or a broken link.
  const version = [
    session.status,
    session.turns,
    session.lines_added,
    session.lines_removed,
    session.landed_commit,
    isInTurn(session) || session.seq,
    host.isLive.value,
    refreshes,
  ].join();
  const loaded = useLoaded(load, turn, version);
  const turns = Array.from(
    { length: session.turns ?? 0 },
    (_, index) => [String(index + 1), `Turn ${index + 1}`] as const,
  );
  const chooser = (
    <Select
      label="Which changes"
      value={turn}
      onChange={(value) => setQuery("turn", value)}
      options={[["", "All turns"], ...turns]}
    />
  );
  if (loaded.value?.files.length)
    return (
      <>
        {!turn && isInTurn(session) && (
          <p class="banner busy">
            The agent is still working, so these changes may be out of date.
          </p>
        )}
        <Files key={turn} diff={loaded.value}>
          <Button
            kind="quiet"
            icon={RefreshCw}
            aria-label="Refresh"
            title="Refresh"
            disabled={!host.isLive.value}
            onClick={() => setRefreshes(refreshes + 1)}
          />
          {chooser}
        </Files>
      </>
    );
  return (
    <>
      <div class="toolbar">{chooser}</div>
      <div class="column">
        <WhenLoaded loaded={loaded} what="the changes">
          {() => (
            <Empty
              icon={FileCheck}
              title={
                turn
                  ? `Turn ${turn} changed no files`
                  : session.landed
                    ? "All of its work has landed"
                    : "No changes yet"
              }
            >
              <p>
                {turn || session.landed
                  ? "Choose a turn above to see what it changed."
                  : "The files that the agent changes appear here."}
              </p>
              <Button onClick={loaded.reload}>Look again</Button>
            </Empty>
          )}
        </WhenLoaded>
      </div>
    </>
  );
}

function Files({ diff, children }: { diff: Diff; children: ComponentChildren }) {
  const hasRoom = useMediaQuery("(min-width: 70rem)");
  const layout = route.value.query.get("layout") ?? "split";
  const isSplit = hasRoom && layout === "split";
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const patches = useMemo(() => parsePatch(diff.patch ?? ""), [diff.patch]);
  const items = useMemo(
    () => itemsOf(diff.files, patches, isSplit, folded),
    [diff.files, patches, isSplit, folded],
  );
  const virtual = useVirtualList(items, (item) =>
    item.type === "rows" ? item.rows.length * ROW_PIXELS : item.type === "file" ? 44 : 28,
  );
  const current = items[virtual.list.range?.startIndex ?? 0]?.file.path ?? "";

  const toggle = (path: string) =>
    setFolded(
      new Set(folded.has(path) ? [...folded].filter((each) => each !== path) : [...folded, path]),
    );
  const fileChooser = useMemo(() => {
    const jumpTo = (path: string) =>
      virtual.list.scrollToIndex(
        items.findIndex(({ file }) => file.path === path),
        { align: "start" },
      );
    return (
      <Select
        label="Go to file"
        value={current}
        onChange={jumpTo}
        options={diff.files.map(({ path }) => [path, onOneLine(path)])}
      />
    );
  }, [current, diff.files, items, virtual.list]);

  return (
    <>
      <div class="toolbar">
        {children}
        {fileChooser}
        <p class="hint grow">
          {plural(diff.files.length, "file")}{" "}
          <LineCounts added={diff.lines_added} removed={diff.lines_removed} />
        </p>
        {hasRoom && (
          <Segmented
            label="Layout"
            value={layout}
            onChange={(value) => setQuery("layout", value)}
            options={[
              ["split", "Side by side"],
              ["unified", "Unified"],
            ]}
          />
        )}
      </div>
      <VirtualList of={virtual} label="Changes" class="diff">
        {(item) =>
          item.type === "rows" ? (
            <DiffRows rows={item.rows} passage={item.passage} path={item.file.path} />
          ) : item.type === "remark" ? (
            <p class="diff-remark truncated">{onOneLine(item.text)}</p>
          ) : (
            <FileHeader item={item} onToggle={() => toggle(item.file.path)} />
          )
        }
      </VirtualList>
    </>
  );
}

function FileHeader({
  item: { file, isFolded },
  onToggle,
}: {
  item: Extract<Item, { type: "file" }>;
  onToggle: () => void;
}) {
  return (
    <h2 class="diff-file">
      <button type="button" aria-expanded={!isFolded} onClick={onToggle}>
        <ChevronRight size={16} />
        <span class="grow">
          {file.old_path && `${onOneLine(file.old_path)} → `}
          {onOneLine(file.path)}
        </span>
        {file.status !== "modified" && <span class="hint">{file.status}</span>}
        <LineCounts added={file.lines_added} removed={file.lines_removed} />
      </button>
    </h2>
  );
}
