// The first use of `Intl` is slow, so the inbox does without it.
export const count = (number: number | null) =>
  number?.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 }) ?? "";
export const plural = (number: number, noun: string) =>
  `${number} ${noun}${number === 1 ? "" : "s"}`;
export const localTime = (stamp: string | null) =>
  stamp
    ? new Date(stamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })
    : "";
export const lastPart = (path: string | null) => path?.split("/").pop() ?? "";
export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const spaced = (name: string) => name.replaceAll("_", " ");
export const joined = (...parts: (string | null | false | undefined)[]) =>
  parts.filter(Boolean).join(" · ");

export function cost(usd: number | null, isEstimate = false): string {
  return usd === null
    ? ""
    : `${isEstimate ? "~" : ""}$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}

export const costOf = (spent: { cost_usd: number | null; cost_is_estimate: boolean }) =>
  cost(spent.cost_usd, spent.cost_is_estimate);

export function age(stamp: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(stamp)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 1440
    ? `${Math.floor(minutes / 60)} h ago`
    : `${Math.floor(minutes / 1440)} d ago`;
}

/** Spells out the characters that would be invisible, or would reorder the text around them. */
export function revealed(text: string): string {
  return text.replace(
    // The selector that draws the symbol before it as an emoji hides nothing.
    /(?![ \n\t]|(?<=\p{Extended_Pictographic})\ufe0f)[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu,
    (char) => `\\u{${(char.codePointAt(0) ?? 0).toString(16)}}`,
  );
}

export const onOneLine = (text: string) => revealed(text).replaceAll("\n", "\\n");

/** A command's output without its terminal colours. */
// eslint-disable-next-line no-control-regex
export const withoutEscapes = (text: string) => text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "");
