import { Circle, CircleAlert, CircleCheck, CircleMinus, CircleX } from "lucide-preact";
import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Tone } from "../ui/states";
import { layOut, neighbour, NODE_HEIGHT, pathOf, type Linked } from "./layout";

export interface GraphTask extends Linked {
  label: string;
  tone: Tone;
  detail: string;
  isSkipped?: boolean;
}

const ICONS = { good: CircleCheck, attention: CircleAlert, bad: CircleX, muted: Circle };

/** The tasks are one stop for the Tab key, and the arrow keys move among them. */
export function Graph({ tasks, onOpen }: { tasks: GraphTask[]; onOpen: (name: string) => void }) {
  const [ref, width] = useWidthInRem();
  const shape = JSON.stringify(tasks.map(({ name, after, depth }) => ({ name, after, depth })));
  const layout = useMemo(() => layOut(JSON.parse(shape) as Linked[], width), [shape, width]);
  const byName = new Map(tasks.map((task) => [task.name, task]));
  const [focused, setFocused] = useState("");
  const [hovered, setHovered] = useState("");
  const stop = byName.has(focused) ? focused : layout.nodes[0]?.name;
  const traced = hovered || focused;
  const helpId = useId();

  const move = (event: KeyboardEvent, from: string) => {
    const to = neighbour(layout, from, event.key);
    if (!to || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    setHovered("");
    ref.current?.querySelectorAll("button")[layout.nodes.indexOf(to)]?.focus();
  };
  // The edges of each kind are one path, so that thousands of them stay cheap to draw.
  const paths = { open: "", landed: "", traced: "" };
  for (const edge of layout.edges) {
    const isTraced = edge.from === traced || edge.to === traced;
    const hasLanded = byName.get(edge.from)?.tone === "good";
    paths[isTraced ? "traced" : hasLanded ? "landed" : "open"] += pathOf(edge);
  }
  return (
    <div ref={ref} class="graph" style={{ height: `${layout.height}rem` }}>
      <svg viewBox={`0 0 ${layout.width} ${layout.height}`} aria-hidden="true">
        {Object.entries(paths).map(([kind, path]) => (
          <path key={kind} class={kind} d={path} />
        ))}
      </svg>
      <p id={helpId} hidden>
        Each task comes after those that it needs. The arrow keys move, and Enter opens a task.
      </p>
      <ol aria-label="Tasks" aria-describedby={helpId}>
        {layout.nodes.map(({ name, x, y }) => {
          const task = byName.get(name);
          const style = {
            left: `${x - layout.nodeWidth / 2}rem`,
            top: `${y}rem`,
            width: `${layout.nodeWidth}rem`,
            height: `${NODE_HEIGHT}rem`,
          };
          return (
            task && (
              <li key={name} style={style}>
                <button
                  type="button"
                  class={task.tone}
                  tabIndex={name === stop ? 0 : -1}
                  aria-haspopup="dialog"
                  onClick={() => onOpen(name)}
                  onFocus={() => setFocused(name)}
                  onKeyDown={(event) => move(event, name)}
                  onPointerMove={() => setHovered(name)}
                  onPointerLeave={() => setHovered("")}
                >
                  <b class="truncated">{name}</b>
                  <span class="row">
                    <StatusIcon task={task} />
                    <span class="truncated">{task.label}</span>
                  </span>
                  <span class="hint truncated">{task.detail}</span>
                  {task.after.length > 0 && (
                    <span class="visually-hidden">after {task.after.join(" and ")}</span>
                  )}
                </button>
              </li>
            )
          );
        })}
      </ol>
    </div>
  );
}

function StatusIcon({ task: { tone, isSkipped } }: { task: GraphTask }) {
  if (tone === "busy") return <span class="spinner" />;
  const Icon = isSkipped ? CircleMinus : ICONS[tone];
  return <Icon size={14} />;
}

function useWidthInRem() {
  const ref = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(20);
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return undefined;
    const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
    const measure = () => setWidth(element.clientWidth / rem);
    // A new width changes the height, which an observer must not do within the same frame.
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  return [ref, width] as const;
}
