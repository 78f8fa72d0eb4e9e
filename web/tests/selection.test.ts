import { expect, test } from "vitest";
import { itemsOf, matchesPath } from "../src/changes/items";
import { parsePatch, type Hunk, type Line } from "../src/changes/patch";
import { afterTap, linesOf, placesOf, targetOf } from "../src/changes/selection";
import type { Comment } from "../src/protocol/schema";
import { patternFor, splitAt } from "../src/text/marks";

const file = {
  path: "src/Cart.py",
  old_path: null,
  status: "modified",
  lines_added: 3,
  lines_removed: 2,
};
const patches = parsePatch(
  "diff --git a/a b/a\n@@ -10,4 +20,4 @@\n one\n-two\n-three\n+2\n+3\n four\n@@ -50 +60 @@\n+far",
);
const [hunk, other] = patches[0]?.hunks as [Hunk, Hunk];
const line = (text: string) =>
  [...hunk.lines, ...other.lines].find((each) => each.text === text) as Line;
const between = (anchor: string, head: string) =>
  targetOf("a", linesOf({ anchor: line(anchor), head: line(head) }, hunk));

test("a range is on the new file, unless it only removes lines", () => {
  expect(between("four", "one")).toEqual({
    path: "a",
    line: 20,
    end_line: 23,
    removed: false,
    quote: ["one", "2", "3", "four"],
  });
  expect(between("one", "three")).toMatchObject({ line: 10, end_line: 12, removed: true });
  expect(between("two", "2")).toMatchObject({ line: 21, end_line: 21, quote: ["2"] });
});

test("a second tap extends a selection within its hunk, and a third ends it", () => {
  const range = afterTap(afterTap(undefined, line("one"), hunk), line("3"), hunk);
  expect(range).toEqual({ anchor: line("one"), head: line("3") });
  expect(afterTap(range, line("3"), hunk)).toBeUndefined();
  expect(afterTap(range, line("far"), other)).toEqual({ anchor: line("far"), head: line("far") });
});

test.each([false, true])("the lines keep the patch's order (side by side: %s)", (isSplit) => {
  const places = placesOf(itemsOf([file], patches, isSplit, new Set()));
  expect([...places.keys()]).toEqual([...hunk.lines, ...other.lines]);
  expect(places.get(line("far"))?.itemIndex).toBe(4);
});

test("a comment follows its last line, unless that line has changed", () => {
  const shown = (comment: object) =>
    itemsOf([file], patches, false, new Set(), [{ ...comment, path: file.path } as Comment])
      .slice(2, -2)
      .map((item) => (item.type === "rows" ? item.rows.length : item.type));
  expect(shown(between("one", "2"))).toEqual([4, "comment", 2]);
  expect(shown(between("two", "two"))).toEqual([2, "comment", 4]);
  expect(shown({ ...between("2", "2"), quote: ["earlier"] })).toEqual([6]);
});

test.each([
  ["", true],
  ["cart", true],
  ["docs/ *.py", true],
  ["src/*.ts", false],
  ["py*src", false],
  ["[", false],
])("the filter %j matches: %s", (filter, matches) => {
  expect(matchesPath(file, filter)).toBe(matches);
});

test("what is looked for is text, and a hit's matches count code points", () => {
  expect("f(A.*) f(ab)".split(patternFor("(a.*"))).toEqual(["f", "(A.*", ") f(ab)"]);
  expect(splitAt("🎉 注释 ok", [[2, 4]])).toEqual(["🎉 ", "注释", " ok"]);
});
