import { useState } from "preact/hooks";

const dayAndMonth = new Intl.DateTimeFormat(undefined, {
  day: "numeric",
  month: "short",
  timeZone: "UTC",
});
const named = (day = "") => dayAndMonth.format(new Date(day));

interface Props {
  title: string;
  days: { day: string; value: number; isEstimate: boolean }[];
  format: (value: number, isEstimate?: boolean) => string;
}

export function DailyChart({ title, days, format }: Props) {
  const [pointedAt, setPointedAt] = useState<string>();
  const highest = Math.max(...days.map(({ value }) => value));
  const chosen = days.find(({ day }) => day === pointedAt) ?? days.at(-1);
  return (
    <figure class="card stack tight chart">
      <figcaption class="row">
        <b class="grow">{title}</b>
        <span class="hint">
          {named(chosen?.day)}: <b>{format(chosen?.value ?? 0, chosen?.isEstimate)}</b>
        </span>
      </figcaption>
      <p class="hint scale" aria-hidden="true">
        {format(highest)}
      </p>
      <ul>
        {days.map(({ day, value, isEstimate }) => (
          <li
            key={day}
            class={day === chosen?.day ? "chosen" : ""}
            onPointerEnter={() => setPointedAt(day)}
          >
            <span class="visually-hidden">
              {named(day)}: {format(value, isEstimate)}
            </span>
            <div style={{ height: `${highest && (100 * value) / highest}%` }} />
          </li>
        ))}
      </ul>
      <p class="row spread hint" aria-hidden="true">
        <span>{named(days[0]?.day)}</span>
        <span>{named(days.at(-1)?.day)}</span>
      </p>
    </figure>
  );
}
