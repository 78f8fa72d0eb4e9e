// Calls to one host that outlast a broken link. The host applies each request's id at most once.
import { bytesToHex, randomBytes } from "@noble/hashes/utils.js";
import { batch, signal } from "@preact/signals";
import type { Channel, Scope } from "./channel";
import { Failure, type SentError } from "./failure";
import type { Args, Requests, Result } from "./requests";

const LATE_MS = 7_000; // The host sends a heartbeat every five seconds.
const SILENCE_MS = 20_000;
const RETRY_MS_MAX = 5_000;
/** Even at three bytes each, and with the largest attachments, this is within the host's limit. */
const REQUEST_CHARS_MAX = 2_500_000;

const RESEND_WITHIN_MS = 60_000;
/** Only these are sent again however long the link was down. A late Stop could hit a later turn. */
const READS: (keyof Requests)[] = [
  "watch",
  "start",
  "stored",
  "poll",
  "device",
  "session",
  "approvals",
  "proposed_rules",
  "diff",
  "propose_merge",
  "script_output",
  "usage",
  "repositories",
  "agents",
  "repo_settings",
  "propose_settings",
  "sessions",
  "search",
  "attachment",
  "comments",
  "conversations",
  "workflows",
  "workflow",
  "workflow_diff",
  "check_workflow",
  "compare",
  "cluster_status",
];
const NOT_CONFIRMED = new Failure(
  "not_confirmed",
  "The link broke before the host confirmed your last action, and it is now too late to send that again.",
  ["look at the session, and repeat the action if it did not happen"],
);

/** `late` means that a heartbeat is overdue. `revoked` is final. */
export type LinkState = "connecting" | "open" | "late" | "broken" | "revoked";

interface Call {
  request: { id: string; op: keyof Requests };
  madeAt: number;
  notesSeen: number;
  resolve: (result: never) => void;
  reject: (failure: Failure) => void;
}

interface Answer {
  id: string;
  result?: unknown;
  error?: SentError;
  /** A note comes by itself as the work goes on, and again with the answer. */
  note?: { notice?: string };
  number?: number;
  notes?: { notice?: string }[];
}

export const newId = () => bytesToHex(randomBytes(16));

export class Connection {
  readonly state = signal<LinkState>("connecting");
  readonly problem = signal<Failure | null>(null);
  readonly details = signal<{ scope: Scope; version: string; address: string } | null>(null);
  private readonly calls = new Map<string, Call>();
  private channel: Channel | undefined;
  private ended: Failure | undefined;
  private lastHeardAt = 0;
  private attempt = new AbortController();

  constructor(
    private readonly open: (signal: AbortSignal) => Promise<Channel>,
    private readonly onNotice: (text: string) => void,
  ) {
    void this.stayConnected();
  }

  /** Resolves only when the host has answered. After a broken link, the request is sent again. */
  call<Op extends keyof Requests>(op: Op, args: Args<Op>, id = newId()): Promise<Result<Op>> {
    if (this.ended) return Promise.reject(this.ended);
    const request = { id, op, args };
    if (JSON.stringify({ ...args, attachments: null }).length > REQUEST_CHARS_MAX) {
      const advice = ["save the text in a file, and name that file in a short message"];
      return Promise.reject(
        new Failure("too_large", "Nothing was sent, because the text is too long.", advice),
      );
    }
    return new Promise((resolve, reject) => {
      this.calls.set(id, { request, resolve, reject, madeAt: Date.now(), notesSeen: 0 });
      this.channel?.send(request);
    });
  }

  /** Drops the link, or cuts the wait between attempts short, and connects again at once. */
  reconnect() {
    this.attempt.abort();
    this.channel?.close();
  }

  close(reason = new Failure("closed", "This device is no longer paired with that host.")) {
    this.ended = reason;
    this.reconnect();
    this.calls.forEach((call) => call.reject(reason));
    this.calls.clear();
  }

  private async stayConnected() {
    for (let failures = 0; !this.ended;) {
      const { signal } = (this.attempt = new AbortController());
      try {
        await this.serve(await this.open(signal));
        failures = 0;
        this.state.value = "broken";
      } catch (error) {
        if (!signal.aborted) this.report(Failure.from(error));
        failures += 1;
      }
      await pause(Math.min(100 * 2 ** failures, RETRY_MS_MAX), signal);
    }
  }

  private report(failure: Failure) {
    const isRevoked = failure.code === "not_paired";
    batch(() => {
      this.problem.value = failure;
      this.state.value = isRevoked ? "revoked" : "broken";
    });
    if (isRevoked) this.close(failure);
  }

  private async serve(channel: Channel) {
    this.channel = channel;
    for (const { request, madeAt, reject } of this.calls.values()) {
      if (
        READS.includes(request.op) ||
        Date.now() - Math.max(madeAt, this.lastHeardAt) < RESEND_WITHIN_MS
      ) {
        channel.send(request);
      } else {
        this.calls.delete(request.id);
        reject(NOT_CONFIRMED);
      }
    }
    batch(() => {
      this.details.value = {
        scope: channel.scope,
        version: channel.version,
        address: channel.address,
      };
      this.problem.value = null;
      this.state.value = "open";
    });
    const timer = setInterval(() => {
      const silentMs = Date.now() - channel.lastHeardAt;
      if (silentMs > SILENCE_MS) channel.close();
      else this.state.value = silentMs > LATE_MS ? "late" : "open";
    }, 500);
    try {
      for (;;) this.settle((await channel.receive()) as Answer);
    } catch {
      channel.close(); // Whatever ended the link, the remedy is a new one.
    } finally {
      clearInterval(timer);
      this.channel = undefined;
      this.lastHeardAt = channel.lastHeardAt;
    }
  }

  private settle(answer: Answer) {
    const call = this.calls.get(answer.id);
    if (!call) return;
    const notes =
      answer.notes?.slice(call.notesSeen) ??
      (answer.number === call.notesSeen ? [answer.note] : []);
    call.notesSeen += notes.length;
    for (const note of notes) if (note?.notice) this.onNotice(note.notice);
    if (answer.note) return;
    this.calls.delete(answer.id);
    if (answer.error) call.reject(Failure.sentByHost(answer.error));
    else call.resolve(answer.result as never);
  }
}

export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    setTimeout(resolve, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", () => resolve());
  });
}
