// An opencode plugin that puts every tool call to Nucleic before it runs.
//
// opencode's permission settings cannot do this: a project or an agent file outranks them, an
// "ask" would replace the user's "deny", and its ACP server drops the requests of subagents.
// The plugin runs in that server's process, and shares its stdin and stdout.

import { StringDecoder } from "node:string_decoder";

const OWN_STATE_ONLY = new Set(["todowrite", "todoread", "invalid"]);
const OPTIONS = [
  { optionId: "once", name: "Allow once", kind: "allow_once" },
  { optionId: "reject", name: "Reject", kind: "reject_once" },
];
const waiting = new Map();
let asked = 0;

function send(message) {
  process.stdout.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
}

function listen() {
  const decoder = new StringDecoder();
  let partial = "";
  process.stdin.on("data", (chunk) => {
    const lines = (partial + decoder.write(chunk)).split("\n");
    partial = lines.pop();
    for (const line of lines.filter((each) => each.startsWith('{"jsonrpc":"2.0","id":"gate-'))) {
      const { id, result } = JSON.parse(line);
      waiting.get(id)?.(result);
      waiting.delete(id);
    }
  });
}

function ask(sessionId, toolCall) {
  if (asked === 0) listen();
  const id = `gate-${++asked}`;
  send({ id, method: "session/request_permission", params: { sessionId, toolCall, options: OPTIONS } });
  return new Promise((resolve) => waiting.set(id, resolve));
}

export const NucleicGate = async ({ client }) => {
  // A command of the agent's inherits this plugin, and may start an opencode of its own.
  process.env.NUCLEIC_OPENCODE_PID ||= String(process.pid);
  if (process.env.NUCLEIC_OPENCODE_PID !== String(process.pid)) return {};

  const allowed = new Set();

  // Nothing else answers a subagent when opencode's own settings say "ask".
  async function answerSubagent({ id, sessionID, tool }) {
    const session = await client.session.get({ path: { id: sessionID } });
    if (!session.data?.parentID) return;
    const response = allowed.has(tool?.callID) ? "once" : "reject";
    const path = { id: sessionID, permissionID: id };
    await client.postSessionIdPermissionsPermissionId({ path, body: { response } });
  }

  send({ method: "_nucleic/gated", params: {} });
  return {
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      if (OWN_STATE_ONLY.has(tool)) return;
      const result = await ask(sessionID, { toolCallId: callID, name: tool, rawInput: args });
      if (result?.outcome?.optionId !== "once") {
        throw new Error(`The user denied this call. ${result?._meta?.reason ?? ""}`.trim());
      }
      allowed.add(callID);
    },
    "tool.execute.after": async ({ callID }) => void allowed.delete(callID),
    event: async ({ event: { type, properties } }) => {
      if (type === "permission.asked") await answerSubagent(properties);
      // Over ACP, opencode reports the tokens of a turn's last model call alone.
      if (type === "message.part.updated" && properties.part.type === "step-finish") {
        const { tokens, cost } = properties.part;
        send({ method: "_nucleic/spent", params: { tokens, cost } });
      }
    },
  };
};
