// The initiator's side of the two Noise handshakes that a host accepts. See noiseprotocol.org.
import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import { x25519 } from "@noble/curves/ed25519.js";
import { hkdf } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";

const KEY_BYTES = 32;
const TAG_BYTES = 16;
const EMPTY = new Uint8Array();

type Token = "e" | "s" | "ee" | "es" | "se" | "ss" | "psk";

const PATTERNS = {
  XXpsk3: [["e"], ["e", "ee", "s", "es"], ["s", "se", "psk"]],
  IK: [
    ["e", "es", "s", "ss"],
    ["e", "ee", "se"],
  ],
} satisfies Record<string, Token[][]>;

/** Pairing proves a one-use secret. Every later connection knows the host's key instead. */
export type Credential = { secret: Uint8Array } | { hostKey: Uint8Array };

export const newPrivateKey = (): Uint8Array => x25519.utils.randomSecretKey();

/** `getPublicKey` first builds a table, which delays every start of the page by far more than it saves. */
const publicKeyOf = (key: Uint8Array) => x25519.scalarMult(key, x25519.GuBytes);

export class Cipher {
  private count = 0n;

  constructor(private readonly key: Uint8Array) {}

  encrypt(plain: Uint8Array, context: Uint8Array = EMPTY): Uint8Array {
    return this.next(context).encrypt(plain);
  }

  /** Throws if the message was altered, repeated or reordered. */
  decrypt(sealed: Uint8Array, context: Uint8Array = EMPTY): Uint8Array {
    return this.next(context).decrypt(sealed);
  }

  private next(context: Uint8Array) {
    const nonce = new Uint8Array(12);
    new DataView(nonce.buffer).setBigUint64(4, this.count++, true);
    return chacha20poly1305(this.key, nonce, context);
  }
}

export class Handshake {
  hostKey: Uint8Array = EMPTY;
  private hostEphemeralKey: Uint8Array = EMPTY;
  private readonly messages: Token[][];
  private hash: Uint8Array;
  private chainingKey: Uint8Array;
  private cipher: Cipher | undefined;

  constructor(
    prologue: Uint8Array,
    private readonly key: Uint8Array,
    private readonly credential: Credential,
    private readonly ephemeralKey = newPrivateKey(),
  ) {
    const pattern = "secret" in credential ? "XXpsk3" : "IK";
    const name = utf8ToBytes(`Noise_${pattern}_25519_ChaChaPoly_SHA256`);
    this.messages = [...PATTERNS[pattern]];
    // The shorter name is exactly as long as a hash, so it needs no padding.
    this.hash = this.chainingKey = name.length > KEY_BYTES ? sha256(name) : name;
    this.mixHash(prologue);
    if ("hostKey" in credential) {
      this.hostKey = credential.hostKey;
      this.mixHash(this.hostKey);
    }
  }

  get isFinished(): boolean {
    return this.messages.length === 0;
  }

  write(payload: Uint8Array = EMPTY): Uint8Array {
    const parts: Uint8Array[] = [];
    for (const token of this.nextMessage()) {
      if (token === "e") parts.push(this.mixEphemeralKey(publicKeyOf(this.ephemeralKey)));
      else if (token === "s") parts.push(this.encrypt(publicKeyOf(this.key)));
      else this.mixSecret(token);
    }
    return concatBytes(...parts, this.encrypt(payload));
  }

  read(message: Uint8Array): Uint8Array {
    let offset = 0;
    const take = (length: number) => message.slice(offset, (offset += length));
    for (const token of this.nextMessage()) {
      if (token === "e") this.hostEphemeralKey = this.mixEphemeralKey(take(KEY_BYTES));
      else if (token === "s") this.hostKey = this.decrypt(take(KEY_BYTES + TAG_BYTES));
      else this.mixSecret(token);
    }
    return this.decrypt(message.slice(offset));
  }

  split(): { sending: Cipher; receiving: Cipher } {
    const [first, second] = this.derive(EMPTY);
    return { sending: new Cipher(first), receiving: new Cipher(second) };
  }

  private nextMessage(): Token[] {
    const tokens = this.messages.shift();
    if (!tokens) throw new Error("The handshake has finished.");
    return tokens;
  }

  private mixSecret(token: Exclude<Token, "e" | "s">) {
    if (token !== "psk") {
      const ours = token[0] === "e" ? this.ephemeralKey : this.key;
      const theirs = token[1] === "e" ? this.hostEphemeralKey : this.hostKey;
      this.mixKey(x25519.getSharedSecret(ours, theirs));
    } else if ("secret" in this.credential) {
      const [chainingKey, hash, key] = this.derive(this.credential.secret);
      this.chainingKey = chainingKey;
      this.mixHash(hash);
      this.cipher = new Cipher(key);
    }
  }

  private mixEphemeralKey(publicKey: Uint8Array): Uint8Array {
    this.mixHash(publicKey);
    if ("secret" in this.credential) this.mixKey(publicKey);
    return publicKey;
  }

  private mixKey(material: Uint8Array) {
    const [chainingKey, key] = this.derive(material);
    this.chainingKey = chainingKey;
    this.cipher = new Cipher(key);
  }

  private mixHash(data: Uint8Array) {
    this.hash = sha256(concatBytes(this.hash, data));
  }

  private derive(material: Uint8Array) {
    const keys = hkdf(sha256, material, this.chainingKey, EMPTY, 3 * KEY_BYTES);
    const key = (index: number) => keys.slice(index * KEY_BYTES, (index + 1) * KEY_BYTES);
    return [key(0), key(1), key(2)] as const;
  }

  private encrypt(plain: Uint8Array): Uint8Array {
    const sealed = this.cipher?.encrypt(plain, this.hash) ?? plain;
    this.mixHash(sealed);
    return sealed;
  }

  private decrypt(sealed: Uint8Array): Uint8Array {
    const plain = this.cipher?.decrypt(sealed, this.hash) ?? sealed;
    this.mixHash(sealed);
    return plain;
  }
}
