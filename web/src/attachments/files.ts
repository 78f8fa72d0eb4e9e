// Decides how files go with a prompt. The limits are those of core/limits.py.
import { Failure } from "../protocol/failure";

export const FILES_MAX = 10;
export const BYTES_MAX = 10 * 1024 * 1024;

export interface Attached {
  name: string;
  bytes: Uint8Array<ArrayBuffer>;
  /** It is a JPEG that the page made from the image that was chosen. */
  isConverted?: boolean;
}

/** Gives a small JPEG of an image, or rejects if the browser cannot read the image. */
export type Convert = (bytes: Attached["bytes"]) => Promise<Attached["bytes"]>;

/** Whether the host takes it as an image. The content decides, because a name is often wrong. */
export function isImage(bytes: Uint8Array): boolean {
  const start = String.fromCharCode(...bytes.subarray(0, 12));
  return /^(\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP)/s.test(start);
}

/** An SVG file is text, and goes as text. */
const claimsToBePhoto = ({ name, type }: File) =>
  /^image\/(?!svg)/.test(type) || /\.(hei[cf]|avif|tiff?|bmp)$/i.test(name);

const refusal = (message: string, advice: string) =>
  new Failure("bad_attachment", message, [advice]);

const tooLarge = (name: string) =>
  refusal(
    `${name} was not attached, because a message's files can be 10 MiB together.`,
    "send it with another message, or name its path on the host so that the agent reads it",
  );

/** Returns the list with the file added, or throws. An image is changed only if it has to be. */
export async function withFile(
  files: Attached[],
  file: File,
  convert: Convert,
): Promise<Attached[]> {
  const { name } = file;
  if (files.length >= FILES_MAX)
    throw refusal(
      `${name} was not attached, because a message can have ${FILES_MAX} files.`,
      "send it with another message",
    );
  if (!file.size) throw refusal(`${name} was not attached, because it is empty.`, "leave it out");
  // A large video must not be read into memory only to be refused.
  if (file.size > BYTES_MAX && !claimsToBePhoto(file)) throw tooLarge(name);

  let added: Attached = { name, bytes: new Uint8Array(await file.arrayBuffer()) };
  if (claimsToBePhoto(file) && !isImage(added.bytes)) added = await converted(added, convert);
  let all = [...files, added];
  while (all.reduce((sum, { bytes }) => sum + bytes.length, 0) > BYTES_MAX) {
    const [largest] = all
      .filter((each) => !each.isConverted && isImage(each.bytes))
      .sort((a, b) => b.bytes.length - a.bytes.length);
    if (!largest) throw tooLarge(name);
    const smaller = await converted(largest, convert);
    all = all.map((each) => (each === largest ? smaller : each));
  }
  return all;
}

async function converted({ name, bytes }: Attached, convert: Convert): Promise<Attached> {
  try {
    const jpeg = await convert(bytes);
    return { name: `${name.replace(/\.[^.]*$/, "")}.jpg`, bytes: jpeg, isConverted: true };
  } catch {
    throw refusal(
      `Nothing was attached, because this browser cannot read the image ${name}.`,
      "save it as PNG or JPEG, and attach that",
    );
  }
}

export function sizeText(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2
    ? `${Math.round(bytes / 1024)} KiB`
    : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;
}
