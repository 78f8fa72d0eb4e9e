// JSON messages over one encrypted WebSocket. The host's side is in sync/transport/.
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { Failure, type SentError } from "./failure";
import { Handshake, type Cipher, type Credential } from "./noise";
import type { Device } from "./schema";
import { Closed, Socket } from "./socket";

const PROLOGUE = utf8ToBytes("nucleic/1");
const [MORE, LAST, HEARTBEAT] = [0, 1, 2];
const PART_BYTES = 65_518;
const HANDSHAKE_MS = 8_000;
const HEARTBEAT_MS = 4_000;

export type Scope = Device["scope"];

export interface Identity {
  key: Uint8Array;
  name: string;
}

type Greeting = { version: string; scope: Scope } | { error: SentError };

export class Channel {
  version = "";
  scope: Scope = "view";
  lastHeardAt = Date.now();
  private lastSentAt = 0;

  private constructor(
    private readonly socket: Socket,
    private readonly ciphers: { sending: Cipher; receiving: Cipher },
    readonly address: string,
    readonly hostKey: Uint8Array,
  ) {}

  /** Tries all addresses at once, and keeps the first at which the host answers. */
  static async open(
    addresses: string[],
    identity: Identity,
    credential: Credential,
    signal?: AbortSignal,
  ) {
    const sockets = new Map(addresses.map((address) => [address, new Socket(address)]));
    const closeSockets = () => sockets.forEach((socket) => socket.close());
    const timer = setTimeout(closeSockets, HANDSHAKE_MS);
    signal?.addEventListener("abort", closeSockets);
    try {
      const { socket, address, handshake } = await Promise.any(
        [...sockets].map(async ([address, socket]) => {
          const handshake = new Handshake(PROLOGUE, identity.key, credential);
          await socket.opened();
          socket.send(
            concatBytes(utf8ToBytes("secret" in credential ? "P" : "R"), handshake.write()),
          );
          handshake.read(await socket.receive());
          return { socket, address, handshake };
        }),
      );
      if (!handshake.isFinished) socket.send(handshake.write());
      const channel = new Channel(socket, handshake.split(), address, handshake.hostKey);
      await channel.greet(identity.name);
      sockets.delete(address);
      return channel;
    } catch (error) {
      throw error instanceof Failure ? error : explained(error, addresses, "secret" in credential);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", closeSockets);
      closeSockets();
    }
  }

  send(message: object) {
    const data = utf8ToBytes(JSON.stringify(message));
    for (let start = 0; start < data.length; start += PART_BYTES) {
      const end = start + PART_BYTES;
      this.sendFrame(end < data.length ? MORE : LAST, data.subarray(start, end));
    }
  }

  async receive(): Promise<unknown> {
    const decoder = new TextDecoder();
    for (let text = ""; ;) {
      const frame = this.ciphers.receiving.decrypt(await this.socket.receive());
      this.lastHeardAt = Date.now();
      // Browsers slow the timers of a hidden tab, so the host's frames prompt our heartbeats.
      if (this.lastHeardAt - this.lastSentAt > HEARTBEAT_MS) this.sendFrame(HEARTBEAT);
      text += decoder.decode(frame.subarray(1), { stream: true });
      if (frame[0] === LAST) return JSON.parse(text);
    }
  }

  close() {
    this.socket.close();
  }

  private async greet(name: string) {
    this.send({ name });
    const greeting = (await this.receive()) as Greeting;
    if ("error" in greeting) throw Failure.sentByHost(greeting.error);
    ({ version: this.version, scope: this.scope } = greeting);
  }

  private sendFrame(kind: number, data: Uint8Array = new Uint8Array()) {
    this.socket.send(this.ciphers.sending.encrypt(concatBytes(Uint8Array.of(kind), data)));
    this.lastSentAt = Date.now();
  }
}

const [BAD_HANDSHAKE, NO_INVITATION, HOST_ABSENT] = [4401, 4403, 4404];

function explained(error: unknown, addresses: string[], isPairing: boolean): Failure {
  const errors: unknown[] = error instanceof AggregateError ? error.errors : [error];
  const closedWith = (code: number) =>
    errors.some((each) => each instanceof Closed && each.code === code);
  const wasGarbled = closedWith(BAD_HANDSHAKE) || errors.some((each) => !(each instanceof Closed));
  if (isPairing && (wasGarbled || closedWith(NO_INVITATION))) {
    return new Failure(
      "code_refused",
      "The host refused the code: it is wrong, has expired or was used already.",
      [
        "make a new one on the host with ",
        ["pair"],
        ", or with ",
        ["web"],
        " for a browser on that machine",
      ],
    );
  }
  if (wasGarbled) {
    return new Failure("wrong_host", "The host that answers is not the one that was paired.", [
      "if Nucleic was set up anew there, pair again with ",
      ["pair"],
    ]);
  }
  const where = addresses.map((address) => new URL(address).host).join(" or ");
  const message = closedWith(HOST_ABSENT)
    ? "The relay answers, but the host is not connected to it."
    : `Nothing answers at ${where}.`;
  return new Failure("unreachable", message, [
    "check this device's network and that the host is awake, or run ",
    ["doctor"],
    " there",
  ]);
}
