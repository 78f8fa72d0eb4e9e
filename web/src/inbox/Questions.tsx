import { useId } from "preact/hooks";
import type { Approval } from "../protocol/schema";
import { useDraft } from "../state/drafts";
import type { Host } from "../state/host";
import { revealed } from "../ui/format";

interface Question {
  text: string;
  choices: string[];
  multiple: boolean;
}

interface Answer {
  chosen: string[];
  typed: string;
}

/** The answers so far, one for each question. They are kept as a draft. */
export function useAnswers(host: Host, request: Approval) {
  const draft = useDraft(host.id, `answers.${request.id}`);
  const all = draft.text
    ? (JSON.parse(draft.text) as Answer[])
    : request.questions.map((): Answer => ({ chosen: [], typed: "" }));
  return {
    all,
    texts: all.map(({ chosen, typed }) => [...chosen, typed.trim()].filter(Boolean).join(", ")),
    set: (index: number, answer: Answer) => draft.set(JSON.stringify(all.with(index, answer))),
    clear: () => draft.set(""),
  };
}

export function Questions({
  request,
  answers,
  disabled,
}: {
  request: Approval;
  answers: ReturnType<typeof useAnswers>;
  disabled: boolean;
}) {
  const name = useId();
  return (
    <>
      {(request.questions as unknown as Question[]).map(({ text, choices, multiple }, index) => {
        const { chosen = [], typed = "" } = answers.all[index] ?? {};
        const toggled = (choice: string) =>
          choices.filter((each) => chosen.includes(each) !== (each === choice));
        return (
          <fieldset key={index} class="stack tight" disabled={disabled}>
            <legend class="prewrap">{revealed(text)}</legend>
            {choices.map((choice) => (
              <label key={choice} class="checkbox choice">
                <input
                  type={multiple ? "checkbox" : "radio"}
                  name={`${name}-${index}`}
                  checked={chosen.includes(choice)}
                  onChange={() =>
                    answers.set(
                      index,
                      multiple
                        ? { chosen: toggled(choice), typed }
                        : { chosen: [choice], typed: "" },
                    )
                  }
                />
                {revealed(choice)}
              </label>
            ))}
            <input
              type="text"
              aria-label="Your own answer"
              placeholder="Your own answer"
              value={typed}
              onInput={(event) =>
                answers.set(index, {
                  chosen: multiple ? chosen : [],
                  typed: event.currentTarget.value,
                })
              }
            />
          </fieldset>
        );
      })}
    </>
  );
}
