import { base64urlnopad } from "@scure/base";
import crc32 from "crc-32";
import { Failure } from "./failure";

const SECRET_BYTES = 32;
const CHECKSUM_BYTES = 4;

export interface PairingCode {
  secret: Uint8Array;
  addresses: string[];
}

/** Takes a code or a link that holds one. A terminal may have broken either into lines. */
export function parsePairingCode(text: string): PairingCode {
  const packed = /(?:^|[#:"'`])nucleic1-([\w-]+)/.exec(text.replace(/\s/g, ""))?.[1];
  const data = decoded(packed ?? "");
  const body = data.subarray(0, -CHECKSUM_BYTES);
  const isWhole =
    body.length > SECRET_BYTES &&
    new DataView(data.buffer, data.byteOffset).getInt32(body.length) === crc32.buf(body);
  const addresses = new TextDecoder().decode(body.subarray(SECRET_BYTES)).split(" ");
  if (!isWhole || !addresses.every(isWebSocketAddress)) {
    throw new Failure("bad_code", "That is not a whole pairing code.", [
      "run ",
      ["pair"],
      " on the host, and copy all of the link, or the code that begins with nucleic1-",
    ]);
  }
  return { secret: body.slice(0, SECRET_BYTES), addresses };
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
