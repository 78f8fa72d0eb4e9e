// Everything that a device can ask of a host: the generated operations, and the link's own requests.
import type { Operations, SessionChanges } from "./schema";

export interface ThisDevice {
  id: string;
  name: string;
  paired_at: string;
  host_name: string;
  push_allowed: boolean;
  push_endpoint: string | null;
  push_problem: string | null;
}

interface Place {
  session: string;
  after: number;
  coalesced?: boolean;
}

type Nothing = Record<string, never>;

export interface Requests extends Operations {
  start: { args: Place & { last: number }; result: [id: string, after: number] };
  stored: { args: Place & { until?: number }; result: [lines: string[], isFull: boolean] };
  poll: { args: Place & { feed: string }; result: string[] };
  unfollow: { args: Place & { feed: string }; result: null };
  watch: {
    args: { feed: string; received: number };
    result: { changes: SessionChanges; is_complete: boolean } | null;
  };
  device: { args: Nothing; result: ThisDevice };
  subscribe: {
    args: { endpoint: string; p256dh: string; auth: string; vapid_key: string };
    result: null;
  };
  unsubscribe: { args: Nothing; result: null };
  test_push: { args: Nothing; result: null };
  unpair: { args: Nothing; result: null };
}

export type Args<Op extends keyof Requests> = Requests[Op]["args"];
export type Result<Op extends keyof Requests> = Requests[Op]["result"];
