import type { JSX } from "preact";

export function Reasons({ reasons }: { reasons: string[] }): JSX.Element | null {
  if (reasons.length === 0) return null;
  return (
    <p class="reasons">
      <strong>Why Claude Code asks:</strong> {reasons.join(" · ")}
    </p>
  );
}
