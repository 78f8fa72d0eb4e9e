import { expect, test } from "vitest";
import { onOneLine, revealed } from "../src/ui/format";

test.each([
  "d",
  "1b",
  "a0",
  "ad",
  "34f",
  "200b",
  "202e",
  "2028",
  "2066",
  "3164",
  "fe0f",
  "e0041",
  "e0100",
])("the hidden character %s is spelled out", (hex) => {
  expect(revealed(`a${String.fromCodePoint(parseInt(hex, 16))}b`)).toBe(`a\\u{${hex}}b`);
});

test("ordinary text in any script is left alone", () => {
  const text = "a b\tc\né 日本語 שלום 🙂 ⚠\ufe0f";
  expect(revealed(text)).toBe(text);
});

test("a name cannot begin a new line", () => {
  expect(onOneLine("a\nb")).toBe("a\\nb");
});
