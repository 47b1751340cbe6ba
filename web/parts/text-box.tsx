import type { JSX, RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface Props {
  label: string;
  placeholder: string;
  value: string;
  onChange(value: string): void;
  onKeyDown?(event: KeyboardEvent): void;
  box?: RefObject<HTMLTextAreaElement | null>;
}

/** A phone's keyboard has no Shift+Enter, so there Enter makes a new line. */
export function isSendKey({ key, shiftKey, isComposing }: KeyboardEvent): boolean {
  return key === "Enter" && !shiftKey && !isComposing && !matchMedia("(pointer: coarse)").matches;
}

/** A text field that grows with its text, wrapped lines included. */
export function TextBox({ label, placeholder, value, onChange, onKeyDown, box }: Props): JSX.Element {
  const own = useRef<HTMLTextAreaElement>(null);
  const ref = box ?? own;
  useLayoutEffect(() => {
    const area = ref.current;
    if (!area) return;
    area.style.height = "";
    if (value) area.style.height = `${area.scrollHeight + area.offsetHeight - area.clientHeight}px`;
  }, [value]);
  return (
    <textarea
      ref={ref}
      rows={1}
      aria-label={label}
      placeholder={placeholder}
      value={value}
      onInput={(event) => onChange(event.currentTarget.value)}
      onKeyDown={onKeyDown}
    />
  );
}
