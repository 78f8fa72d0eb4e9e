import { expect, test } from "vitest";
import { layOut, neighbour, NODE_HEIGHT, type Linked } from "../src/workflows/layout";

const [PHONE, DESKTOP] = [20.5, 64];

function graph(needs: Record<string, string[]>): Linked[] {
  const depths = new Map<string, number>();
  return Object.entries(needs).map(([name, after]) => {
    depths.set(name, Math.max(-1, ...after.map((each) => depths.get(each) ?? -1)) + 1);
    return { name, after, depth: depths.get(name) ?? 0 };
  });
}

function randomGraph(size: number, seed: number): Linked[] {
  const below = (limit: number) => (seed = (seed * 48271) % 2147483647) % limit;
  const needsOf = (index: number) => [
    ...new Set(Array.from({ length: index && below(4) }, () => `t${below(index)}`)),
  ];
  return graph(Object.fromEntries(Array.from({ length: size }, (_, i) => [`t${i}`, needsOf(i)])));
}

const DIAMOND = graph({ top: [], left: ["top"], right: ["top"], bottom: ["left", "right"] });

test.each([PHONE, DESKTOP])("a diamond looks like one at a width of %d", (width) => {
  const { nodes, edges } = layOut(DIAMOND, width);
  const places = nodes.map(({ name, row, x }) => [name, row, Math.sign(x - width / 2)]);
  expect(places).toEqual([
    ["top", 0, 0],
    ["left", 1, -1],
    ["right", 1, 1],
    ["bottom", 2, 0],
  ]);
  expect(edges.map(({ points }) => points.length)).toEqual([2, 2, 2, 2]);
});

test("two chains do not cross, whatever their order in the file", () => {
  const { edges } = layOut(graph({ a: [], b: [], b2: ["b"], a2: ["a"] }), PHONE);
  expect(edges.map(({ points }) => new Set(points.map(([x]) => x)).size)).toEqual([1, 1]);
});

test.each([12, PHONE, 40, DESKTOP])(
  "200 tasks fit a width of %d, apart from each other, with no edge behind a task",
  (width) => {
    const tasks = randomGraph(200, Math.round(width));
    const { nodes, edges, nodeWidth, height } = layOut(tasks, width);
    const byName = new Map(nodes.map((node) => [node.name, node]));
    expect([byName.size, edges.length]).toEqual([200, tasks.flatMap(({ after }) => after).length]);
    expect(nodeWidth).toBeGreaterThanOrEqual(7.5);
    const misplaced = nodes.filter(
      (a) =>
        Math.abs(a.x - width / 2) + nodeWidth / 2 > width / 2 ||
        a.y + NODE_HEIGHT > height ||
        nodes.some(
          (b) => a !== b && Math.abs(a.x - b.x) <= nodeWidth && Math.abs(a.y - b.y) <= NODE_HEIGHT,
        ),
    );
    expect(misplaced).toEqual([]);

    const misdrawn = edges.filter(({ from, to, points }) => {
      const [source, target] = [byName.get(from)!, byName.get(to)!];
      const ends = [source.x, source.y + NODE_HEIGHT, target.x, target.y];
      const isObscured = points.slice(1).some(([x, y], index) => {
        const [x0, y0] = points[index]!;
        const touches = (node: typeof source) =>
          node.y < y &&
          node.y + NODE_HEIGHT > y0 &&
          node.x + nodeWidth / 2 >= Math.min(x, x0) &&
          node.x - nodeWidth / 2 <= Math.max(x, x0);
        return y <= y0 || x <= 0 || x >= width || nodes.some(touches);
      });
      return isObscured || [points[0], points.at(-1)].join() !== ends.join();
    });
    expect(misdrawn).toEqual([]);
  },
);

test("tasks that are hidden leave no gap and no edge", () => {
  const { nodes, edges } = layOut(DIAMOND.slice(2), PHONE);
  expect([nodes[0]?.y, edges.map(({ from, to }) => [from, to])]).toEqual([
    0,
    [["right", "bottom"]],
  ]);
  expect(layOut([], PHONE)).toMatchObject({ height: 0, nodes: [], edges: [] });
});

test.each([
  ["top", "ArrowDown", "left"],
  ["left", "ArrowRight", "right"],
  ["right", "ArrowRight", "bottom"],
  ["right", "ArrowUp", "top"],
  ["left", "End", "bottom"],
  ["top", "ArrowUp", undefined],
  ["top", "a", undefined],
])("from %s, the key %s leads to %s", (from, key, to) => {
  expect(neighbour(layOut(DIAMOND, PHONE), from, key)?.name).toBe(to);
});
