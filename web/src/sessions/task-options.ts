// What the form for a new session remembers, and how that becomes the arguments of `run`.
import type { Args } from "../protocol/requests";
import type { Agent } from "../protocol/schema";
import type { ApprovalMode } from "./status";

export type SandboxWish = "" | "yes" | "no";

export const DEFAULTS = {
  source: "task" as "task" | "issue" | "pull_request",
  /** The number or address of the issue or pull request. */
  reference: "",
  repo: "",
  agent: "",
  fallbacks: [] as string[],
  sandbox: "" as SandboxWish,
  approve: "" as ApprovalMode | "",
  name: "",
  model: "",
  plan: false,
};

export type Options = typeof DEFAULTS;

/** The default is left out, because a host with an older release refuses the argument. */
export const sandboxArgument = (wish: SandboxWish) => (wish ? { sandbox: wish === "yes" } : {});

export function runArguments(prompt: string, options: Options, agent?: Agent): Args<"run"> {
  const { source, repo, fallbacks } = options;
  return {
    prompt,
    repo,
    agent: agent?.name,
    fallbacks,
    plan: options.plan && agent?.plan_mode,
    ...sandboxArgument(options.sandbox),
    approve: options.approve || null,
    name: options.name.trim() || null,
    model: options.model.trim() || null,
    ...(source !== "task" && { [source]: options.reference.trim().replace(/^#/, "") }),
  };
}
