import { Field, Select } from "../ui/controls";
import type { SandboxWish } from "./task-options";

export function SandboxChoice({
  value,
  onChange,
}: {
  value: SandboxWish;
  onChange: (value: SandboxWish) => void;
}) {
  return (
    <Field label="Sandbox">
      <Select<SandboxWish>
        value={value}
        onChange={onChange}
        options={[
          ["", "The host's default"],
          ["yes", "Confine it to its worktree"],
          ["no", "No sandbox"],
        ]}
      />
    </Field>
  );
}
