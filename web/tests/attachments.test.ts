import { expect, test } from "vitest";
import { BYTES_MAX, withFile, type Attached, type Convert } from "../src/attachments/files";

const MIB = 1024 * 1024;
const JPEG = Uint8Array.of(0xff, 0xd8, 0xff);
const convert: Convert = () => Promise.resolve(JPEG);
const unreadable: Convert = () => Promise.reject(new Error("unknown format"));

function file(name: string, start: string, size = 100, type = "") {
  const bytes = new Uint8Array(size);
  bytes.set(Buffer.from(start, "latin1"));
  return new File([bytes], name, { type });
}
const png = (name: string, size?: number) => file(name, "\x89PNG\r\n\x1a\n", size, "image/png");

async function attached(files: File[], by = convert) {
  let list: Attached[] = [];
  for (const each of files) list = await withFile(list, each, by);
  return list.map(({ name, bytes }) => [name, bytes.length]);
}

test.each([
  png("a.png", BYTES_MAX),
  file("wrongly-named.heic", "\xff\xd8\xff"),
  file("a.gif", "GIF89a", 100, "image/gif"),
  file("a.webp", "RIFF\n\0\0\0WEBP", 100, "image/webp"),
  file("a.svg", "<svg>", 100, "image/svg+xml"),
  file("a.pdf", "%PDF-"),
])("$name goes as it is", async (each) => {
  expect(await attached([each], unreadable)).toEqual([[each.name, each.size]]);
});

test("a photo in another format, or too large, becomes a JPEG", async () => {
  const photos = [
    file("a.HEIC", "\0\0\0 ftyp"),
    file("b", "BM", 9, "image/bmp"),
    png("c.png", BYTES_MAX + 1),
  ];
  expect(await attached(photos)).toEqual([
    ["a.jpg", 3],
    ["b.jpg", 3],
    ["c.jpg", 3],
  ]);
});

test("when the files are too large together, only the largest image is made smaller", async () => {
  expect(
    await attached([png("a.png", 6 * MIB), png("b.png", 3 * MIB), file("c.pdf", "%PDF-", 2 * MIB)]),
  ).toEqual([
    ["a.jpg", 3],
    ["b.png", 3 * MIB],
    ["c.pdf", 2 * MIB],
  ]);
});

test.each([
  ["10 files", Array.from({ length: 11 }, () => png("a.png"))],
  ["10 MiB together", [file("a.pdf", "%PDF-", BYTES_MAX + 1)]],
  ["10 MiB together", [file("a.pdf", "%PDF-", BYTES_MAX), file("b.txt", "b", 1)]],
  ["it is empty", [file("a.txt", "", 0)]],
  ["cannot read the image a.heic", [file("a.heic", "?")]],
])("a refusal says: %s", async (reason, files) => {
  await expect(attached(files, unreadable)).rejects.toThrow(reason);
});
