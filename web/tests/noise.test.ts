import { x25519 } from "@noble/curves/ed25519.js";
import { bytesToHex, hexToBytes } from "@noble/hashes/utils.js";
import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Cipher, Handshake } from "../src/protocol/noise";

interface Vector {
  protocol_name: string;
  init_prologue: string;
  init_static: string;
  init_ephemeral: string;
  init_remote_static?: string;
  init_psks?: [string];
  resp_static: string;
  messages: { payload: string; ciphertext: string }[];
}

const path = process.env.NOISE_VECTORS ?? "";

function begin(pattern: string) {
  const { vectors } = JSON.parse(readFileSync(path, "utf8")) as { vectors: Vector[] };
  const name = `Noise_${pattern}_25519_ChaChaPoly_SHA256`;
  const vector = vectors.find((each) => each.protocol_name === name);
  if (!vector) throw new Error(`${path} has no vector for ${name}.`);
  const handshake = new Handshake(
    hexToBytes(vector.init_prologue),
    hexToBytes(vector.init_static),
    vector.init_psks
      ? { secret: hexToBytes(vector.init_psks[0]) }
      : { hostKey: hexToBytes(vector.init_remote_static ?? "") },
    hexToBytes(vector.init_ephemeral),
  );
  return { vector, handshake };
}

describe.skipIf(!existsSync(path)).each(["XXpsk3", "IK"])(
  "Cacophony's vector for %s",
  (pattern) => {
    test("gives the known answers, in the handshake and after it", () => {
      const { vector, handshake } = begin(pattern);
      let ciphers: ReturnType<Handshake["split"]> | undefined;
      vector.messages.forEach(({ payload, ciphertext }, index) => {
        const [plain, sealed] = [hexToBytes(payload), hexToBytes(ciphertext)];
        if (handshake.isFinished) ciphers ??= handshake.split();
        if (index % 2 === 0)
          expect(bytesToHex(ciphers?.sending.encrypt(plain) ?? handshake.write(plain))).toBe(
            ciphertext,
          );
        else
          expect(bytesToHex(ciphers?.receiving.decrypt(sealed) ?? handshake.read(sealed))).toBe(
            payload,
          );
      });
      expect(ciphers).toBeDefined();
      expect(handshake.hostKey).toEqual(x25519.getPublicKey(hexToBytes(vector.resp_static)));
    });

    test("refuses a host's answer that was altered or cut short", () => {
      const answer = hexToBytes(begin(pattern).vector.messages[1]?.ciphertext ?? "");
      const altered = [0, 40, answer.length - 1].map((at) =>
        answer.map((byte, index) => (index === at ? byte ^ 1 : byte)),
      );
      for (const wrong of [
        ...altered,
        answer.slice(0, -1),
        answer.slice(0, 32),
        new Uint8Array(),
      ]) {
        const { vector, handshake } = begin(pattern);
        handshake.write(hexToBytes(vector.messages[0]?.payload ?? ""));
        expect(() => handshake.read(wrong)).toThrow();
      }
    });
  },
);

test("a repeated or reordered frame is refused", () => {
  const key = new Uint8Array(32).fill(7);
  const [sending, receiving] = [new Cipher(key), new Cipher(key)];
  const [first, second] = [sending.encrypt(Uint8Array.of(1)), sending.encrypt(Uint8Array.of(2))];
  expect(receiving.decrypt(first)).toEqual(Uint8Array.of(1));
  expect(() => receiving.decrypt(first)).toThrow();
  expect(() => new Cipher(key).decrypt(second)).toThrow();
});
