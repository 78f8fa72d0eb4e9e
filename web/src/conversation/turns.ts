import type { SessionEvent } from "../protocol/schema";

/**
 * Numbers the turns in a part of a transcript. Version 0.1 stored no number with a turn, so there
 * it is counted from the nearest event that has one.
 */
export class TurnCounter {
  /** How many turns have begun in this part. */
  begun = 0;
  /** How many had begun before this part. It is null until an event tells. */
  before: number | null = null;

  get current(): number | null {
    return this.before === null ? null : this.before + this.begun;
  }

  add(event: SessionEvent) {
    if (event.kind === "session_started") this.before = 0;
    // The time in the agent's own interface counts as a turn.
    if (event.kind === "turn_started" || event.kind === "external_opened") this.begun += 1;
    const isTold =
      event.kind === "turn_started" ||
      event.kind === "history_inherited" ||
      (event.kind === "checkpoint" && this.before === null);
    if (isTold && event.turn != null) this.before = event.turn - this.begun;
  }
}
