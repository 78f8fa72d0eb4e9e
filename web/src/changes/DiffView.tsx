import { ChevronRight, MessageSquarePlus, Search, SearchX, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Diff } from "../protocol/schema";
import { route, setQuery } from "../routes";
import { patternFor } from "../text/marks";
import { Button, Segmented } from "../ui/controls";
import { onOneLine } from "../ui/format";
import { useMediaQuery } from "../ui/hooks";
import { LineCounts } from "../ui/parts";
import { Empty } from "../ui/states";
import { useVirtualList, VirtualList } from "../ui/VirtualList";
import { CommentCard, type Comments } from "./Comments";
import { DiffRows } from "./DiffRows";
import { FileList } from "./FileList";
import { FindBar } from "./FindBar";
import { itemsOf, matchesPath, type Item } from "./items";
import { parsePatch } from "./patch";
import { labelOf, placesOf, type Target } from "./selection";
import { useSelection } from "./useSelection";

const ROW_PIXELS = 20;
const ITEM_PIXELS = { file: 44, remark: 28, comment: 72 };

interface Props {
  diff: Diff;
  comments?: Comments;
  /** Without this, no lines can be chosen. */
  onComment?: (target: Target) => void;
  /** The first controls of the toolbar. */
  children: ComponentChildren;
}

export function DiffView({ diff, comments, onComment, children }: Props) {
  const hasRoom = useMediaQuery("(min-width: 70rem)");
  const layout = route.value.query.get("layout") ?? "split";
  const filter = route.value.query.get("paths") ?? "";
  const isSplit = hasRoom && layout === "split";
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const patches = useMemo(() => parsePatch(diff.patch ?? ""), [diff.patch]);
  const items = useMemo(() => {
    const shown = new Set(diff.files.filter((file) => matchesPath(file, filter)));
    const all = itemsOf(diff.files, patches, isSplit, folded, comments?.value);
    return all.filter(({ file }) => shown.has(file));
  }, [diff.files, patches, isSplit, folded, comments?.value, filter]);
  const virtual = useVirtualList(items, (item) =>
    item.type === "rows" ? item.rows.length * ROW_PIXELS : ITEM_PIXELS[item.type],
  );
  const { list } = virtual;
  const selection = useSelection(virtual, onComment);

  /** This is null while the bar for finding is closed. */
  const [wanted, setWanted] = useState<string | null>(null);
  const [position, setPosition] = useState(0);
  const pattern = useMemo(() => (wanted ? patternFor(wanted) : undefined), [wanted]);
  const matches = useMemo(
    () =>
      pattern ? [...placesOf(items).values()].filter(({ line }) => pattern.test(line.text)) : [],
    [items, pattern],
  );
  const found = matches[position % matches.length];
  useLayoutEffect(() => {
    if (found) list.scrollToIndex(found.itemIndex, { align: "center" });
    // eslint-disable-next-line hooks/exhaustive-deps -- A new comment must not move the view.
  }, [list, found?.line, position]);
  const find = (text: string | null) => {
    setWanted(text);
    setPosition(0);
    if (text && folded.size) setFolded(new Set());
  };

  const toggle = (path: string) =>
    setFolded(
      new Set(folded.has(path) ? [...folded].filter((each) => each !== path) : [...folded, path]),
    );
  // Scrolling draws this component again on every frame.
  const fileList = useMemo(() => {
    const jumpTo = (path: string) =>
      list.scrollToIndex(
        items.findIndex(({ file }) => file.path === path),
        { align: "start" },
      );
    return <FileList files={diff.files} filter={filter} onChoose={jumpTo} />;
  }, [diff.files, filter, items, list]);

  const viewOf = (item: Item) =>
    item.type === "rows" ? (
      <DiffRows
        item={item}
        chosen={selection.lines}
        pattern={pattern}
        found={found?.line}
        onTap={selection.tap}
      />
    ) : item.type === "remark" ? (
      <p class="diff-remark truncated">{onOneLine(item.text)}</p>
    ) : item.type === "comment" ? (
      <div class="diff-comment">
        {comments && <CommentCard comment={item.comment} comments={comments} />}
      </div>
    ) : (
      <FileHeader item={item} onToggle={() => toggle(item.file.path)} />
    );

  return (
    <>
      <div class="toolbar">
        {children}
        {fileList}
        <p class="hint grow row">
          <LineCounts added={diff.lines_added} removed={diff.lines_removed} />
          <span class="truncated">
            {onOneLine(items[list.range?.startIndex ?? 0]?.file.path ?? "")}
          </span>
        </p>
        <Button
          kind="quiet"
          icon={Search}
          aria-label="Find in the changes"
          title="Find in the changes"
          aria-expanded={wanted !== null}
          onClick={() => find(wanted === null ? "" : null)}
        />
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
      {wanted !== null && (
        <FindBar
          text={wanted}
          count={matches.length}
          position={position % matches.length}
          onText={find}
          onMove={(step) => setPosition((position + step + matches.length) % (matches.length || 1))}
        />
      )}
      {!items.length && (
        <Empty icon={SearchX} title="No changed file matches the filter">
          <Button onClick={() => setQuery("paths", "")}>Clear the filter</Button>
        </Empty>
      )}
      <VirtualList
        of={virtual}
        label="Changes"
        class={onComment ? "diff takes-comments" : "diff"}
        onKeyDown={selection.onKeyDown}
      >
        {viewOf}
      </VirtualList>
      {onComment && <SelectionBar selection={selection} />}
    </>
  );
}

function SelectionBar({ selection }: { selection: ReturnType<typeof useSelection> }) {
  const { target } = selection;
  const isTouch = useMediaQuery("(pointer: coarse)");
  return (
    <div class={target ? "selection-bar" : "selection-bar idle"}>
      <p class="grow" role="status">
        {target ? (
          <>
            <b class="truncated">{onOneLine(labelOf(target))}</b>
            <span class="visually-hidden">{target.quote.at(-1)}</span>
            <span class="hint truncated">
              {isTouch
                ? "Tap a line to extend"
                : "Click another line to extend. Arrow keys move, Shift extends, and Enter comments."}
            </span>
          </>
        ) : (
          <span class="hint">
            {isTouch
              ? "Tap a line to comment on it."
              : "To comment, click a line, or press Enter in the changes."}
          </span>
        )}
      </p>
      {target && (
        <>
          <Button kind="primary" icon={MessageSquarePlus} onClick={selection.comment}>
            Comment…
          </Button>
          <Button kind="quiet" icon={X} aria-label="Choose no lines" onClick={selection.clear} />
        </>
      )}
    </div>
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
