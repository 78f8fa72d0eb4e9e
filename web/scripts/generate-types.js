// Writes src/protocol/schema.ts from schemas/, so that the type checker compares the page with the host.
import { compile } from "json-schema-to-typescript";
import { readFileSync, writeFileSync } from "node:fs";

const read = (name) => JSON.parse(readFileSync(`../schemas/${name}.json`, "utf8"));
const options = { bannerComment: "", additionalProperties: false };

// The operations' signatures are recorded in Python's notation.
const PYTHON_TYPES = {
  str: "string",
  int: "number",
  float: "number",
  bool: "boolean",
  None: "null",
  date: "string",
  "PathLike[str]": "string",
  "dict[str, Any]": "Record<string, unknown>",
  "dict[str, bool | None]": "Record<string, boolean | null>",
};

function fromPython(type) {
  const item = /^(?:list|Sequence|Iterator)\[(.+)\]$/.exec(type)?.[1];
  return item ? `${fromPython(item)}[]` : (PYTHON_TYPES[type] ?? type);
}

const union = ({ type }) => type.map(fromPython).join(" | ");

function parameter([name, declared]) {
  if (String(declared.position).endsWith("...")) return `${name}: (${union(declared)})[]`;
  return `${name}${declared.needed ? "" : "?"}: ${union(declared)}`;
}

function operation([name, { parameters, returns }]) {
  const args = Object.entries(parameters).map(parameter).join("; ");
  return `  ${name}: { args: { ${args} }; result: ${union(returns)} };`;
}

const results = Object.entries(read("results").$defs).map(([name, type]) =>
  compile(type, name, options),
);

const { properties, required, $defs } = read("events");
const kinds = Object.values($defs).map((kind) => ({
  type: "object",
  properties: { ...properties, ...kind.properties },
  required: [...required, ...(kind.required ?? [])],
}));

const parts = [
  "// Generated from schemas/ by `npm run types`.",
  ...(await Promise.all(results)),
  await compile({ oneOf: kinds }, "SessionEvent", options),
  "export interface Operations {",
  ...Object.entries(read("remote").operations).map(operation),
  "}",
];
writeFileSync("src/protocol/schema.ts", parts.join("\n"));
