// The parts of the form for a new session that stay folded until they are wanted.
import type { ComponentChildren } from "preact";
import type { Session } from "../protocol/schema";
import { Checkbox, Field, Select, TextInput } from "../ui/controls";
import { joined } from "../ui/format";
import { isBestOf, isJudged, type Options } from "./task-options";

interface Props {
  options: Options;
  /** The names of the installed agents. */
  agents: string[];
  choose: (changes: Partial<Options>) => void;
}

/** What is turned on shows while it is folded, so that nothing takes effect unseen. */
export function Folded(props: { title: string; chosen: string; children: ComponentChildren }) {
  return (
    <details class="more-options">
      <summary>
        {props.title} {props.chosen && <span class="hint">· {props.chosen}</span>}
      </summary>
      <div class="stack">{props.children}</div>
    </details>
  );
}

export function LoopOptions({ options, agents, choose }: Props) {
  const { verify, check, review, rounds, land } = options;
  const isSingle = !isBestOf(options);
  // Each of these runs the repository's check, whether or not that was asked for.
  const isImplied = !isSingle || land || review !== "";
  return (
    <Folded
      title="Check, review and land"
      chosen={joined(
        isJudged(options) && (check.trim() ? `checked by ${check}` : "checked"),
        review && `reviewed by ${review}`,
        isSingle && land && "lands by itself",
      )}
    >
      <fieldset disabled={isImplied}>
        <Checkbox checked={isJudged(options)} onChange={() => choose({ verify: !verify })}>
          Run the check after each turn, and send a failure back
        </Checkbox>
      </fieldset>
      {isJudged(options) && (
        <Field label="Check command (optional)">
          <TextInput
            placeholder="The repository's check"
            value={check}
            onText={(check) => choose({ check })}
          />
        </Field>
      )}
      <div class="fields">
        <Field label="Reviewer">
          <Select
            value={review}
            onChange={(review) => choose({ review })}
            options={[["", "None"], ...agents.map((name) => [name, name] as const)]}
          />
        </Field>
        {isJudged(options) && (
          <Field label="Rounds at most">
            <input
              type="number"
              min={1}
              placeholder="3"
              value={rounds}
              onInput={(event) => choose({ rounds: event.currentTarget.value })}
            />
          </Field>
        )}
      </div>
      {isSingle && !options.cluster && (
        <Checkbox checked={land} onChange={(land) => choose({ land })}>
          Merge the work as soon as it passes
        </Checkbox>
      )}
    </Folded>
  );
}

/** `awaitable` has the sessions that may yet land in the chosen repository. */
export function TeamOptions(props: Props & { awaitable: Session[] }) {
  const { options, agents, awaitable, choose } = props;
  const { rivals, after, delegate } = options;
  const isSingle = !isBestOf(options);
  const awaited = awaitable.filter(({ id }) => after.includes(id));
  const others = awaitable.filter(({ id }) => !after.includes(id));
  return (
    <Folded
      title="Work with other agents"
      chosen={
        isSingle
          ? joined(
              awaited.length > 0 && `after ${awaited.map(({ name }) => name).join(", ")}`,
              delegate && "delegates",
            )
          : `best of ${rivals.length + 1}`
      }
    >
      {options.source === "task" && !options.cluster && (
        <Several
          legend="Give the task to these as well, and compare the results"
          options={agents.map((name) => [name, name === options.agent ? `${name} again` : name])}
          value={rivals}
          onChange={(rivals) => choose({ rivals })}
        />
      )}
      {isSingle && (
        <>
          {others.length > 0 && !options.cluster && (
            <Field label="Wait for another session to land">
              <Select
                key={after.length}
                value=""
                onChange={(id) => choose({ after: [...after, id] })}
                options={[
                  ["", "Choose a session"],
                  ...others.map(({ id, name }) => [id, name] as const),
                ]}
              />
            </Field>
          )}
          <Several
            legend="It starts only after these have landed"
            options={awaited.map(({ id, name }) => [id, name])}
            value={after}
            onChange={(after) => choose({ after })}
          />
          <Checkbox checked={delegate} onChange={(delegate) => choose({ delegate })}>
            Let the agent start sessions of its own
          </Checkbox>
        </>
      )}
    </Folded>
  );
}

/** Its value is in the order in which the boxes were ticked. */
export function Several({
  legend,
  options,
  value,
  onChange,
  children,
}: {
  legend: string;
  options: [value: string, text: string][];
  value: string[];
  onChange: (value: string[]) => void;
  children?: ComponentChildren;
}) {
  return options.length ? (
    <fieldset class="fallbacks">
      <legend>{legend}</legend>
      {options.map(([each, text]) => (
        <Checkbox
          key={each}
          checked={value.includes(each)}
          onChange={(isOn) =>
            onChange(isOn ? [...value, each] : value.filter((other) => other !== each))
          }
        >
          {text}
        </Checkbox>
      ))}
      {children}
    </fieldset>
  ) : null;
}
