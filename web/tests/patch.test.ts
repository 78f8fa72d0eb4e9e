import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { parsePatch, sideBySide, type FilePatch, type Line } from "../src/changes/patch";

/** Parses what real git prints for the files that the second shell script changes. */
function patchBetween(before: string, after: string): FilePatch[] {
  const cwd = mkdtempSync(`${tmpdir()}/nucleic-patch-`);
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const script = `git init -q; ${before}; git add -A; old=$(git write-tree); ${after}; git add -A
    git diff-tree -r --patch --find-renames $old $(git write-tree)`;
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  return parsePatch(execFileSync("sh", ["-ec", script], { cwd, env, encoding: "utf8" }));
}

const MARKS = { added: "+", removed: "-", unchanged: " " };
const linesOf = (file?: FilePatch) => file?.hunks.flatMap(({ lines }) => lines) ?? [];
const marked = (file?: FilePatch) => linesOf(file).map(({ change, text }) => MARKS[change] + text);

test("each line has its numbers, in every hunk", () => {
  const [file] = patchBetween("seq 20 > a", "{ echo new; seq 19; } > a");
  expect(file?.hunks).toHaveLength(2);
  expect(linesOf(file).map((line) => [line.oldNumber, line.newNumber, line.text])).toEqual([
    [undefined, 1, "new"],
    ...[1, 2, 3, 17, 18, 19].map((old) => [old, old + 1, String(old)]),
    [20, undefined, "20"],
  ]);
});

test("files without lines keep their places among the others", () => {
  const files = patchBetween(
    String.raw`printf '\0a' > 1-binary; echo x > 2-mode; seq 9 > 3-old; echo gone > 5-deleted`,
    String.raw`printf '\0b' > 1-binary; chmod +x 2-mode; mv 3-old 3-renamed; : > 4-empty
      rm 5-deleted; echo last > '6 "é"'`,
  );
  expect(files.map((file) => [file.remarks, marked(file)])).toEqual([
    [["This file is binary"], []],
    [["old mode 100644", "new mode 100755"], []],
    [[], []],
    [[], []],
    [[], ["-gone"]],
    [[], ["+last"]],
  ]);
});

test("a renamed file shows only what changed in it", () => {
  const files = patchBetween("seq 9 > old", "rm old; seq 10 > new");
  expect(files.map(marked)).toEqual([[" 7", " 8", " 9", "+10"]]);
});

test("a file that became a symbolic link is one file", () => {
  const files = patchBetween("echo text > a", "rm a; ln -s target a; echo next > b");
  expect(files.map(marked)).toEqual([["-text", "+target"], ["+next"]]);
  expect(files[0]?.remarks).toContain("new file mode 120000");
});

test("a missing newline at the end is a remark, and not a line", () => {
  const [file] = patchBetween("printf one > a", "echo one > a");
  expect([marked(file), file?.remarks]).toEqual([["-one", "+one"], ["No newline at end of file"]]);
});

test("carriage returns and empty lines are kept", () => {
  const [file] = patchBetween(
    String.raw`printf '\na\n' > a`,
    String.raw`printf '\na\r\nb\rc\n' > a`,
  );
  expect(marked(file)).toEqual([" ", "-a", "+a\r", "+b\rc"]);
});

test("lines that look like headers are lines", () => {
  const added = ["++ b/x", "diff --git a/x b/x", "@@ -1 +1 @@", "Binary files a and b differ"];
  const files = patchBetween("echo '-- a/x' > a", `echo '${added.join("\n")}' > a`);
  expect(files.map((file) => [file.remarks, marked(file)])).toEqual([
    [[], ["--- a/x", ...added.map((line) => `+${line}`)]],
  ]);
});

test("an empty patch has no files", () => {
  expect(parsePatch("")).toEqual([]);
});

test.each([
  ["-a +b", "a|b"],
  ["-a -b +c =d", "a|c b| d|d"],
  ["-a +b +c =d", "a|b |c d|d"],
  ["-a =b +c", "a| b|b |c"],
  ["+a -b +c", "|a b|c"],
  ["-a -b =c -d +e", "a| b| c|c d|e"],
])("side by side, %s is %s", (unified, split) => {
  const lines = unified.split(" ").map(([mark, text = ""]): Line => ({
    change: mark === "+" ? "added" : mark === "-" ? "removed" : "unchanged",
    text,
  }));
  const rows = sideBySide(lines).map((pair) => pair.map((line) => line?.text).join("|"));
  expect(rows.join(" ")).toBe(split);
});
