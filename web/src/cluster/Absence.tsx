// What a session's screen says while no node has the session, or its node does not answer.
import { CloudOff, Hourglass } from "lucide-preact";
import type { Session } from "../protocol/schema";
import { href } from "../routes";
import type { SessionProps } from "../sessions/SessionScreen";
import { capitalised } from "../ui/format";
import { Empty } from "../ui/states";
import { isCutOff, wasAtWork } from "./placement";

const sentence = (text: string | null) => (text ? `${capitalised(text).replace(/\.$/, "")}.` : "");

function standingOf(session: Session): string | undefined {
  const { stage, status, reason, host } = session;
  if (isCutOff(session))
    return `${(reason ?? "Its node does not answer").replace(/\.$/, "")}. It was last seen ${status}.`;
  if (stage === "placement") return `It waits for a node. ${sentence(reason)}`;
  return stage === "transfer" ? `Its code is being sent to ${host ?? "a node"}.` : undefined;
}

export function NodeBanner({ host, session }: SessionProps) {
  const text = standingOf(session);
  return text ? (
    <p class={`banner ${isCutOff(session) ? "attention" : "busy"}`} role="status">
      <span class="grow prewrap">{text}</span>
      <a href={href("cluster", host.id)}>Nodes</a>
    </p>
  ) : null;
}

/** Stands in for `what`, which only the node could give. */
export function Absent({ session, what }: { session: Session; what: string }) {
  return isCutOff(session) ? (
    <Empty icon={CloudOff} title={`${session.host ?? "Its node"} is out of reach`}>
      <p>
        {wasAtWork(session) && "The agent may still be at work. "}This page shows {what} once the
        node answers.
      </p>
    </Empty>
  ) : (
    <Empty icon={Hourglass} title="It has not started on a node">
      <p>This page shows {what} once it has.</p>
    </Empty>
  );
}

/** In place of the conversation, there is what the host itself knows of it. */
export function AbsentConversation({ session }: { session: Session }) {
  const known = { Task: session.prompt, "Its last message": session.last_message };
  return (
    <div class="column stack">
      <Absent session={session} what="the conversation" />
      {Object.entries(known).map(
        ([title, text]) =>
          text && (
            <section key={title} class="card stack tight">
              <h2 class="section-title">{title}</h2>
              <p class="prewrap">{text}</p>
            </section>
          ),
      )}
    </div>
  );
}
