import type { Failure } from "../protocol/failure";
import { Checkbox } from "./controls";
import { Note } from "./states";

/** Shows why the host refused, with a box to tick in order to go on all the same. */
export function Objection(props: {
  failure: Failure;
  label: string;
  isOverruled: boolean;
  onChange: (isOverruled: boolean) => void;
}) {
  return (
    <Note tone="attention">
      <p class="prewrap" role="alert">
        {props.failure.message}
      </p>
      <Checkbox checked={props.isOverruled} onChange={props.onChange}>
        {props.label}
      </Checkbox>
    </Note>
  );
}
