// What the form for a new session remembers, and how that becomes the arguments of a request.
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
  verify: false,
  check: "",
  review: "",
  rounds: "",
  land: false,
  /** The ids of the sessions that must land first. */
  after: [] as string[],
  delegate: false,
  /** The further agents that get the same task. */
  rivals: [] as string[],
  cluster: false,
  cpu: "",
  memory: "",
  /** One on each line. */
  constraints: "",
  sendIgnored: false,
};

export type Options = typeof DEFAULTS;

/** The default is left out, because a host with an older release refuses the argument. */
export const sandboxArgument = (wish: SandboxWish) => (wish ? { sandbox: wish === "yes" } : {});

export const isBestOf = ({ source, rivals }: Options) => source === "task" && rivals.length > 0;

export const isJudged = (options: Options) =>
  options.verify || options.land || options.review !== "" || isBestOf(options);

/** Here too, only what was chosen is sent. */
function loopArguments(options: Options) {
  const [check, { review, rounds }] = [options.check.trim(), options];
  return isJudged(options)
    ? {
        ...(check && { check }),
        ...(review && { review }),
        ...(rounds && { rounds: Number(rounds) }),
      }
    : {};
}

export const constraintsOf = ({ constraints }: Options) =>
  constraints
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** Takes out what needs the host's own repository, which a node does not have. */
export const forCluster = (options: Options): Options => ({
  ...options,
  source: options.source === "pull_request" ? "task" : options.source,
  land: false,
  after: [],
  rivals: [],
});

function clusterArguments(options: Options) {
  const { cluster, cpu, memory, sendIgnored } = options;
  return cluster
    ? {
        cluster,
        constraints: constraintsOf(options),
        send_ignored: sendIgnored,
        ...(cpu && { cpu: Number(cpu) }),
        ...(memory && { memory: Number(memory) }),
      }
    : {};
}

export function bestOfArguments(prompt: string, options: Options): Args<"best_of"> {
  return {
    prompt,
    repo: options.repo,
    agents: [options.agent, ...options.rivals],
    ...sandboxArgument(options.sandbox),
    ...loopArguments(options),
    approve: options.approve || null,
    name: options.name.trim() || null,
  };
}

export function runArguments(prompt: string, options: Options, agent?: Agent): Args<"run"> {
  const { source, repo, fallbacks, verify, land, after, delegate } = options;
  return {
    prompt,
    repo,
    agent: agent?.name,
    fallbacks,
    plan: options.plan && agent?.plan_mode,
    ...sandboxArgument(options.sandbox),
    ...loopArguments(options),
    ...(verify && { verify }),
    ...(land && { land }),
    ...(after.length > 0 && { after }),
    ...(delegate && { delegate }),
    ...clusterArguments(options),
    approve: options.approve || null,
    name: options.name.trim() || null,
    model: options.model.trim() || null,
    ...(source !== "task" && { [source]: options.reference.trim().replace(/^#/, "") }),
  };
}
