import type { JSX } from "preact";

export function Size({ added, removed }: { added: number; removed: number }): JSX.Element {
  return (
    <span class="size">
      <span class="added">+{added}</span> <span class="removed">−{removed}</span>
    </span>
  );
}
