// Loads the end of a transcript or the part around one event, reads the rest on demand, and follows
// its end. It is held in memory only.
import { batch, signal } from "@preact/signals";
import { newId, type Connection } from "../protocol/connection";
import { Failure } from "../protocol/failure";
import type { SessionEvent } from "../protocol/schema";
import { Entries, type Entry } from "./entries";

const FIRST_EVENTS = 300;
const LATER_EVENTS = 1_000;
const EARLIER_EVENTS = 1_000;
const EARLIER_EVENTS_MAX = 16_000;
const EARLIER_ENTRIES_MIN = 40;

export class Transcript {
  /** This is null until the latest events have arrived. */
  readonly entries = signal<Entry[] | null>(null);
  readonly hasEarlier = signal(false);
  readonly hasLater = signal(false);
  readonly failure = signal<Failure | null>(null);
  private folded = new Entries();
  private events: SessionEvent[] = [];
  private firstAfter = 0;
  private lastSeq = 0;
  private isLoadingEarlier = false;
  private onLaterWanted: (() => void) | undefined;
  private isClosed = false;
  private readonly feed = newId();

  constructor(
    private readonly call: Connection["call"],
    private readonly session: string,
    readonly at?: number,
  ) {}

  get canSteer(): boolean {
    return this.folded.canSteer;
  }

  /** Each request names the last seq that arrived, so a broken link loses and repeats nothing. */
  async follow() {
    const { session, feed } = this;
    try {
      const [, endAfter] = await this.call("start", { session, after: 0, last: FIRST_EVENTS });
      this.firstAfter = Math.min(endAfter, Math.max(0, (this.at ?? Infinity) - FIRST_EVENTS));
      this.lastSeq = this.firstAfter;
      while (this.lastSeq + LATER_EVENTS < endAfter) {
        const until = this.lastSeq + LATER_EVENTS;
        const events = await this.stored(this.lastSeq, until);
        await new Promise<void>((resolve) => {
          [this.lastSeq, this.onLaterWanted, this.hasLater.value] = [until, resolve, true];
          this.append(events);
        });
      }
      this.append(await this.stored(this.lastSeq));
      this.hasLater.value = false;
      while (!this.isClosed) {
        const events = parsed(
          await this.call("poll", { session, feed, after: this.lastSeq, coalesced: true }),
        );
        if (events.length) this.append(events);
      }
    } catch (error) {
      this.failure.value = Failure.from(error);
    }
  }

  /** A new transcript, which shows what this one has until its own events have arrived. */
  again(): Transcript {
    const next = new Transcript(this.call, this.session, this.at);
    next.entries.value = this.entries.peek();
    return next;
  }

  loadLater() {
    this.onLaterWanted?.();
  }

  async loadEarlier() {
    if (this.isLoadingEarlier) return;
    this.isLoadingEarlier = true;
    const wanted = this.folded.list.length + EARLIER_ENTRIES_MIN;
    try {
      // One streamed reply can be thousands of events, so the steps grow until they yield enough.
      for (
        let step = EARLIER_EVENTS;
        this.firstAfter && this.folded.list.length < wanted && !this.isClosed;
        step *= 2
      ) {
        const after = Math.max(0, this.firstAfter - Math.min(step, EARLIER_EVENTS_MAX));
        const earlier = await this.stored(after, this.firstAfter);
        const later = this.events;
        [this.firstAfter, this.events, this.folded] = [after, [], new Entries()];
        this.append([...earlier, ...later]);
      }
    } catch (error) {
      this.failure.value = Failure.from(error);
    } finally {
      this.isLoadingEarlier = false;
    }
  }

  close() {
    this.isClosed = true;
    this.call("unfollow", { session: this.session, feed: this.feed, after: 0 }).catch(
      () => undefined,
    );
  }

  private async stored(after: number, until?: number): Promise<SessionEvent[]> {
    const [lines, isFull] = await this.call("stored", {
      session: this.session,
      after,
      until,
      coalesced: true,
    });
    const events = parsed(lines);
    return isFull
      ? [...events, ...(await this.stored(events.at(-1)?.seq ?? after, until))]
      : events;
  }

  private append(events: SessionEvent[]) {
    for (const event of events) {
      this.events.push(event);
      this.folded.add(event);
      this.lastSeq = Math.max(this.lastSeq, event.seq);
    }
    batch(() => {
      this.entries.value = [...this.folded.list];
      this.hasEarlier.value = this.firstAfter > 0;
    });
  }
}

const parsed = (lines: string[]) => lines.map((line) => JSON.parse(line) as SessionEvent);
