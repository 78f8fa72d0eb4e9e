import { expect, test } from "vitest";
import { parsePairingCode } from "../src/protocol/pairing-code";

// The host's own encoder made these two.
const CODE =
  "nucleic1-4OHi4-Tl5ufo6err7O3u7_Dx8vP09fb3-Pn6-_z9_v93c3M6Ly9ib3guZXhhbXBsZS9udWNsZWljLyB3c3M6Ly9yZWxheS5leGFtcGxlL3Jvb20vYWIxMh62SC4";
const CODE_WITH_A_SCRIPT_ADDRESS =
  "nucleic1-4OHi4-Tl5ufo6err7O3u7_Dx8vP09fb3-Pn6-_z9_v9qYXZhc2NyaXB0OmFsZXJ0KDEpvEn3uQ";
const LINK = `https://box.example/nucleic/#${CODE}`;
const REFUSAL = "not a whole pairing code";

const wrapped = (text: string, lineBreak: string, columns = 30) =>
  text.replace(new RegExp(`.{${columns}}`, "g"), `$&${lineBreak}`);

test.each(
  Object.entries({
    alone: CODE,
    "in a link": LINK,
    "with space around it": `\n  ${LINK}\u00a0\n`,
    "broken into lines": wrapped(LINK, "\n"),
    "broken inside its prefix": wrapped(LINK, "\n", 33),
    "broken into indented Windows lines": wrapped(CODE, "\r\n  "),
    "with the invisible breaks that a chat adds": wrapped(LINK, "\u200b"),
    "in quotes": `"${CODE}"`,
    "in curly quotes": `“${CODE}”`,
    "in backticks": `\`${CODE}\``,
    "in angle brackets": `<${LINK}>`,
    "in a sentence": `Use ${CODE} before noon.`,
    "in the command for a terminal": `nucleic hosts add NAME ${CODE}`,
    "in JSON": JSON.stringify({ code: CODE, url: LINK }),
    "after a mention of its prefix": `The code that begins with nucleic1- is:\n${CODE}`,
    "in all that pair printed": wrapped(
      `In a browser, open:\n\n  ${LINK}\n\nIn a terminal, run:\n\n  nucleic hosts add NAME ${CODE}\n\nIt gives`,
      "\n",
    ),
  }),
)("a code is read %s", (_, pasted) => {
  expect(parsePairingCode(pasted)).toEqual({
    secret: Uint8Array.from({ length: 32 }, (_, index) => 224 + index),
    addresses: ["wss://box.example/nucleic/", "wss://relay.example/room/ab12"],
  });
});

test("a code that is cut short anywhere is refused", () => {
  for (let length = 0; length < LINK.length; length++)
    expect(() => parsePairingCode(LINK.slice(0, length))).toThrow(REFUSAL);
});

test("a code with one wrong character is refused", () => {
  for (let at = 0; at < CODE.length; at++) {
    const mistyped = CODE.slice(0, at) + (CODE[at] === "A" ? "Q" : "A") + CODE.slice(at + 1);
    expect(() => parsePairingCode(mistyped)).toThrow(REFUSAL);
  }
});

test("a code whose address is not a WebSocket's is refused", () => {
  expect(() => parsePairingCode(CODE_WITH_A_SCRIPT_ADDRESS)).toThrow(REFUSAL);
});
