/** Splits text at the starts and ends of matches, which count code points. Odd parts are matches. */
export function splitAt(text: string, matches: number[][]): string[] {
  const chars = Array.from(text);
  const edges = [0, ...matches.flat()];
  return edges.map((start, index) => chars.slice(start, edges[index + 1]).join(""));
}

/** Matches exactly this text in any letter case. Splitting by it makes the odd parts the matches. */
export const patternFor = (text: string) =>
  new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");

export const marked = (parts: string[]) =>
  parts.map((part, index) => (index % 2 ? <mark key={index}>{part}</mark> : part));
