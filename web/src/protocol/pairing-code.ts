import { base64urlnopad } from "@scure/base";
import crc32 from "crc-32";
import { Failure } from "./failure";

const SECRET_BYTES = 32;
const CHECKSUM_BYTES = 4;
const CODE_CHARS_MAX = 2_000;

export interface PairingCode {
  secret: Uint8Array;
  addresses: string[];
}

/** Finds a code in pasted text. A terminal or a chat may have broken it into lines. */
export function parsePairingCode(text: string): PairingCode {
  for (const piece of text
    .replace(/[\s\p{Cf}]/gu, "")
    .split("nucleic1-")
    .slice(1)) {
    // Words that follow the code are joined to it by now, so only the checksum shows where it ends.
    for (let length = Math.min(piece.length, CODE_CHARS_MAX); length > 0; length--) {
      const code = unpacked(decoded(piece.slice(0, length)));
      if (code) return code;
    }
  }
  throw new Failure("bad_code", "That is not a whole pairing code.", [
    "run ",
    ["pair"],
    " on the host, and copy all of the link, or the code that begins with nucleic1-",
  ]);
}

function unpacked(data: Uint8Array): PairingCode | undefined {
  const body = data.subarray(0, -CHECKSUM_BYTES);
  const isWhole =
    body.length > SECRET_BYTES &&
    new DataView(data.buffer, data.byteOffset).getInt32(body.length) === crc32.buf(body);
  const addresses = new TextDecoder().decode(body.subarray(SECRET_BYTES)).split(" ");
  return isWhole && addresses.every(isWebSocketAddress)
    ? { secret: body.slice(0, SECRET_BYTES), addresses }
    : undefined;
}

function isWebSocketAddress(address: string): boolean {
  try {
    return ["ws:", "wss:"].includes(new URL(address).protocol);
  } catch {
    return false;
  }
}

function decoded(packed: string): Uint8Array {
  try {
    return base64urlnopad.decode(packed);
  } catch {
    return new Uint8Array();
  }
}
