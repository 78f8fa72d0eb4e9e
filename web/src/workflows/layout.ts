// Places a workflow's tasks in rows from top to bottom, and finds a way for each edge between them.
// A level with too many tasks wraps, so a graph never scrolls sideways. All lengths are in rem.

export const NODE_HEIGHT = 4.25;
const NODE_WIDTH_MIN = 7.5;
const NODE_WIDTH_WANTED = 10;
const NODE_WIDTH_MAX = 13;
const COLUMN_GAP = 1;
const LEVEL_GAP = 2.5;
const WRAP_GAP = 1.25;
const MARGIN = 0.75;
/** Edges from different tasks run side by side in a gap, at these distances from its middle. */
const LANES = [0, -0.1875, 0.1875];

export interface Linked {
  name: string;
  after: string[];
  depth: number;
}

/** `x` is its middle and `y` is its top. */
export interface Node {
  name: string;
  row: number;
  x: number;
  y: number;
}

export type Point = [x: number, y: number];

export interface Edge {
  from: string;
  to: string;
  /** It runs straight down between two points of one `x`, and bends between any others. */
  points: Point[];
}

export interface Layout {
  width: number;
  height: number;
  nodeWidth: number;
  /** They are in reading order, so each comes after all that it needs. */
  nodes: Node[];
  edges: Edge[];
}

/** An edge from a task that is not among `tasks` is left out. */
export function layOut(tasks: Linked[], width: number): Layout {
  const levels = levelsOf(tasks);
  const room = width - 2 * MARGIN + COLUMN_GAP;
  const fitting = (nodeWidth: number) => Math.floor(room / (nodeWidth + COLUMN_GAP));
  const columnsMax = Math.max(1, fitting(NODE_WIDTH_WANTED), Math.min(2, fitting(NODE_WIDTH_MIN)));
  const columns = Math.min(columnsMax, Math.max(1, ...levels.map(({ length }) => length)));
  const step = Math.min(room / columns, NODE_WIDTH_MAX + COLUMN_GAP);
  const nodeWidth = step - COLUMN_GAP;

  const placed = new Map<string, Node>();
  const rows: Node[][] = [];
  let bottom = -LEVEL_GAP;
  for (const level of levels) {
    // A task goes below those that it needs, which keeps the edges from crossing.
    const wish = ({ after }: Linked) => mean(after.flatMap((name) => placed.get(name)?.x ?? []));
    const sorted = level
      .map((task) => ({ name: task.name, x: wish(task) ?? width / 2 }))
      .sort((a, b) => a.x - b.x);
    for (let first = 0; first < sorted.length; first += columns) {
      const y = bottom + (first ? WRAP_GAP : LEVEL_GAP);
      const row = sorted.slice(first, first + columns).map(({ name }, column, { length }) => {
        return { name, row: rows.length, x: width / 2 + (column - (length - 1) / 2) * step, y };
      });
      for (const node of row) placed.set(node.name, node);
      rows.push(row);
      bottom = y + NODE_HEIGHT;
    }
  }

  const nodes = rows.flat();
  const lanes = new Map(nodes.map((node, index) => [node, LANES[index % LANES.length] ?? 0]));
  const edges = tasks.flatMap(({ name, after }) =>
    after.flatMap((needed) => {
      const [from, to] = [placed.get(needed), placed.get(name)];
      if (!from || !to) return [];
      const between = rows.slice(from.row + 1, to.row);
      return { from: needed, to: name, points: way(from, to, between, step, lanes.get(from) ?? 0) };
    }),
  );
  return { width, height: Math.max(0, bottom), nodeWidth, nodes, edges };
}

function levelsOf(tasks: Linked[]): Linked[][] {
  const depths = [...new Set(tasks.map(({ depth }) => depth))].sort((a, b) => a - b);
  return depths.map((depth) => tasks.filter((task) => task.depth === depth));
}

const mean = (numbers: number[]) =>
  numbers.length ? numbers.reduce((a, b) => a + b) / numbers.length : undefined;

/** An edge passes the rows between its ends in a gap that all of them leave, never behind a task. */
function way(from: Node, to: Node, between: Node[][], step: number, lane: number): Point[] {
  const start: Point = [from.x, from.y + NODE_HEIGHT];
  const end: Point = [to.x, to.y];
  const [first, last] = [between[0]?.[0], between.at(-1)?.[0]];
  if (!first || !last) return [start, end];
  const taken = [...new Set(between.flatMap((row) => row.map(({ x }) => x)))];
  const isFree = (x: number) => taken.every((each) => Math.abs(x - each) > step / 2 - 0.01);
  const detour = (x: number) => Math.abs(x - from.x) + Math.abs(x - to.x);
  const x = [from.x, to.x, ...taken.flatMap((each) => [each - step / 2, each + step / 2])]
    .filter(isFree)
    .reduce((best, each) => (detour(each) < detour(best) - 0.01 ? each : best));
  const shifted = x === from.x || x === to.x ? x : x + lane;
  return [start, [shifted, first.y], [shifted, last.y + NODE_HEIGHT], end];
}

/** The edge as the `d` of an SVG path. */
export function pathOf({ points }: Edge): string {
  return points
    .map(([x, y], index) => {
      const before = points[index - 1];
      if (!before) return `M${x} ${y}`;
      const middle = (before[1] + y) / 2;
      return `C${before[0]} ${middle} ${x} ${middle} ${x} ${y}`;
    })
    .join("");
}

/** Where a key moves the focus to. Left and right follow the reading order. */
export function neighbour({ nodes }: Layout, name: string, key: string): Node | undefined {
  const index = nodes.findIndex((node) => node.name === name);
  const here = nodes[index];
  if (!here) return undefined;
  const nearestIn = (row: number) =>
    nodes
      .filter((node) => node.row === row)
      .sort((a, b) => Math.abs(a.x - here.x) - Math.abs(b.x - here.x))[0];
  const targets: Record<string, Node | undefined> = {
    ArrowLeft: nodes[index - 1],
    ArrowRight: nodes[index + 1],
    ArrowUp: nearestIn(here.row - 1),
    ArrowDown: nearestIn(here.row + 1),
    Home: nodes[0],
    End: nodes.at(-1),
  };
  return targets[key];
}
