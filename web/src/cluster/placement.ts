// What can be done with a session that the cluster runs on one of its nodes.
import type { Failure } from "../protocol/failure";
import type { Session } from "../protocol/schema";
import type { Host } from "../state/host";

/** No node has it yet, so it has neither events nor files. */
export const isUnplaced = ({ cluster, seq }: Session) => cluster && !seq;

export const isCutOff = (session?: Session) => session?.health === "unreachable";

export const wasAtWork = ({ status }: Session) =>
  ["queued", "starting", "running", "waiting"].includes(status);

/** Whether the machine that has the session answers. */
export const isAtHand = (session: Session) => !isUnplaced(session) && !isCutOff(session);

export const canReach = (host: Host, session: Session) => host.isLive.value && isAtHand(session);

export const isLostNode = ({ code }: Failure) => ["host_unreachable", "no_answer"].includes(code);

export const placeOf = (session?: Session) =>
  session?.cluster && `on ${session.host ?? "the cluster"}`;
