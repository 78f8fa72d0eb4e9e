// One paired host: its link, and its sessions and requests as they were last heard.
import { batch, computed, effect, signal } from "@preact/signals";
import { Channel, type Identity, type Scope } from "../protocol/channel";
import { Connection, newId, pause } from "../protocol/connection";
import { Failure } from "../protocol/failure";
import type { Result, ThisDevice } from "../protocol/requests";
import type { Approval, Session, Workflow } from "../protocol/schema";
import { discardAnswers, discardDrafts } from "./drafts";
import type { SavedHost } from "./storage";
import { announce } from "./toasts";

const SCOPES: Scope[] = ["view", "approve", "control"];
const BATCH_MS = 200; // Busy agents change their sessions far more often than a person can read.
const RETRY_MS = 2_000;

const placeInWorkflow = (session?: Session) =>
  session?.workflow_name ? [session.status, session.stage, session.rounds].join() : null;

export class Host {
  readonly id: string;
  readonly name: string;
  readonly connection: Connection;
  readonly call: Connection["call"];
  /** This is null until the host has first answered. */
  readonly sessions = signal<ReadonlyMap<string, Session> | null>(null);
  readonly requests = signal<Approval[]>([]);
  /** Only the screens that show the workflows read them, so this may be out of date. */
  readonly workflows = signal<Workflow[] | Failure | null>(null);
  /** This counts up when a session of a workflow comes, goes, or reaches another stage. */
  readonly workflowChanges = signal(0);
  readonly device = signal<ThisDevice | null>(null);
  readonly isLive = computed(
    () => this.connection.state.value === "open" && this.hasCaughtUp.value,
  );
  readonly problem = computed(() => this.connection.problem.value ?? this.feedProblem.value);
  /** When a request last left the list. */
  requestLeftAt = 0;
  private readonly hasCaughtUp = signal(false);
  private readonly feedProblem = signal<Failure | null>(null);
  private readonly answered = new Set<string>();

  constructor(
    readonly saved: SavedHost,
    identity: Identity,
  ) {
    ({ id: this.id, name: this.name } = saved);
    const open = (signal: AbortSignal) =>
      Channel.open(saved.addresses, identity, { hostKey: saved.key }, signal);
    this.connection = new Connection(open, announce);
    this.call = this.connection.call.bind(this.connection);
    effect(() => {
      const state = this.connection.state.value;
      if (state === "broken") this.hasCaughtUp.value = false;
      if (state === "revoked") this.erase();
    });
    void this.watch();
  }

  can(needed: Scope): boolean {
    const scope = this.connection.details.value?.scope ?? "view";
    return SCOPES.indexOf(scope) >= SCOPES.indexOf(needed);
  }

  /** Removes a request that the host has confirmed as answered, before the feed reports it. */
  markAnswered(id: string) {
    this.answered.add(id);
    this.setRequests(this.requests.value);
  }

  erase() {
    this.sessions.value = null;
    this.requests.value = [];
    this.workflows.value = null;
    this.device.value = null;
    discardDrafts(this.id);
  }

  private setRequests(reported: Approval[]) {
    const requests = reported.filter(({ id }) => !this.answered.has(id));
    const ids = new Set(requests.map(({ id }) => id));
    if (this.requests.value.some(({ id }) => !ids.has(id))) this.requestLeftAt = Date.now();
    this.requests.value = requests;
  }

  private async watch() {
    const feed = newId();
    for (let received = 0; ;) {
      try {
        const answer = await this.call("watch", { feed, received });
        if (answer) await this.apply(answer);
        received += answer ? 1 : 0;
        await pause(BATCH_MS);
      } catch (error) {
        const failure = Failure.from(error);
        if (["closed", "not_paired"].includes(failure.code)) return;
        this.hasCaughtUp.value = false;
        this.feedProblem.value = failure;
        received += 2; // A count that the host does not expect makes it send all sessions again.
        await pause(RETRY_MS);
      }
    }
  }

  private async apply({ changes, is_complete }: NonNullable<Result<"watch">>) {
    const link = this.connection.details.value;
    const sessions = new Map(is_complete ? [] : this.sessions.value);
    for (const id of changes.gone) sessions.delete(id);
    for (const session of changes.sessions) sessions.set(session.id, session);

    const changed = new Set([...changes.gone, ...changes.sessions.map(({ id }) => id)]);
    const [first, second] = changes.sessions.filter((session) => session.pending_approvals);
    // The host has the whole list itself, while a question about one session goes to its node.
    const wantsAll = second !== undefined || first?.cluster === true;
    const fetched = first
      ? await this.call("approvals", wantsAll ? {} : { session: first.id })
      : [];
    const kept =
      is_complete || wantsAll
        ? []
        : this.requests.value.filter((each) => !changed.has(each.session));
    const hasMoved = [...changed].some(
      (id) => placeInWorkflow(this.sessions.value?.get(id)) !== placeInWorkflow(sessions.get(id)),
    );
    batch(() => {
      if (hasMoved) this.workflowChanges.value++;
      this.sessions.value = sessions;
      this.setRequests([...kept, ...fetched]);
      this.feedProblem.value = null;
      // If the link broke meanwhile, these sessions are already out of date.
      this.hasCaughtUp.value = link === this.connection.details.value;
    });
    discardAnswers(this.id, this.requests.value);
  }
}
