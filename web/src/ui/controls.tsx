import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren, ComponentProps } from "preact";
import { useId } from "preact/hooks";

type ButtonProps = ComponentProps<"button"> & {
  kind?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  isBusy?: boolean;
};

export function Button({ kind, icon: Icon, isBusy, children, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      class={`button ${kind ?? ""} ${children ? "" : "icon-only"}`}
      {...rest}
      disabled={isBusy === true || rest.disabled}
    >
      {isBusy ? <span class="spinner" /> : Icon && <Icon size={17} />}
      {children}
    </button>
  );
}

export function Field({
  label,
  hint,
  children,
}: {
  label: string;
  hint?: string;
  children: ComponentChildren;
}) {
  return (
    <label class="field">
      <span class="label">{label}</span>
      {children}
      {hint && <span class="hint">{hint}</span>}
    </label>
  );
}

interface ChoiceProps<Value extends string> {
  label?: string;
  value: Value;
  options: (readonly [value: Value, text: string])[];
  onChange: (value: Value) => void;
}

export function Select<Value extends string>({
  label,
  value,
  options,
  onChange,
}: ChoiceProps<Value>) {
  return (
    <select
      aria-label={label}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value as Value)}
    >
      {options.map(([each, text]) => (
        <option key={each} value={each}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** A few radio buttons, drawn side by side. */
export function Segmented<Value extends string>({
  label,
  value,
  options,
  onChange,
}: ChoiceProps<Value>) {
  const name = useId();
  return (
    <div class="segmented" role="radiogroup" aria-label={label}>
      {options.map(([each, text]) => (
        <label key={each}>
          <input
            type="radio"
            name={name}
            checked={each === value}
            onChange={() => onChange(each)}
          />
          {text}
        </label>
      ))}
    </div>
  );
}

export function Checkbox(props: {
  checked: boolean;
  onChange: (checked: boolean) => void;
  children: ComponentChildren;
}) {
  return (
    <label class="checkbox">
      <input
        type="checkbox"
        checked={props.checked}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      {props.children}
    </label>
  );
}

type TextInputProps = {
  value: string;
  onText: (text: string) => void;
  required?: boolean;
  placeholder?: string;
};

/** One line for a name, a number or an address. */
export function TextInput({ onText, ...rest }: TextInputProps) {
  return (
    <input
      type="text"
      autocapitalize="none"
      {...rest}
      onInput={(event) => onText(event.currentTarget.value)}
    />
  );
}

type TextAreaProps = ComponentProps<"textarea"> & { value: string; onText: (text: string) => void };

/** Ctrl+Enter or ⌘+Enter submits its form. */
export function TextArea({ onText, ...rest }: TextAreaProps) {
  return (
    <textarea
      {...rest}
      onInput={(event) => onText(event.currentTarget.value)}
      onKeyDown={(event) => {
        if (event.key !== "Enter" || !(event.metaKey || event.ctrlKey)) return;
        event.preventDefault();
        event.currentTarget.form?.querySelector<HTMLButtonElement>("[type=submit]")?.click();
      }}
    />
  );
}

export function Form({
  onSubmit,
  ...rest
}: {
  onSubmit: () => void;
  class?: string;
  children: ComponentChildren;
}) {
  return (
    <form
      class="stack"
      {...rest}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    />
  );
}
