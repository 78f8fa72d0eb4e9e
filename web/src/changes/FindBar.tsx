import { ChevronDown, ChevronUp } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "../ui/controls";

interface Props {
  text: string;
  /** How many lines match, and which of them is shown. */
  count: number;
  position: number;
  /** Null closes the bar. */
  onText: (text: string | null) => void;
  onMove: (step: 1 | -1) => void;
}

/** The browser's own search cannot do this, because only the lines in view are drawn. */
export function FindBar({ text, count, position, onText, onMove }: Props) {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    input.current?.focus();
    return () => opener?.focus();
  }, []);
  return (
    <div class="toolbar find-bar" role="search">
      <input
        ref={input}
        type="search"
        aria-label="Text to find"
        placeholder="Find in the changes"
        autocapitalize="none"
        value={text}
        onInput={(event) => onText(event.currentTarget.value)}
        onKeyDown={({ key, shiftKey }) => {
          if (key === "Enter") onMove(shiftKey ? -1 : 1);
          if (key === "Escape") onText(null);
        }}
      />
      <span class="muted" role="status">
        {text && (count ? `${position + 1} of ${count}` : "No match")}
      </span>
      <Button
        kind="quiet"
        icon={ChevronUp}
        aria-label="Previous match"
        disabled={!count}
        onClick={() => onMove(-1)}
      />
      <Button
        kind="quiet"
        icon={ChevronDown}
        aria-label="Next match"
        disabled={!count}
        onClick={() => onMove(1)}
      />
    </div>
  );
}
