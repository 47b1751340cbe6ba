import type { ComponentChildren, JSX } from "preact";
import { Badge, type Tone } from "../../parts/basics.tsx";

interface Props {
  name: ComponentChildren;
  tone: Tone;
  statusText: string;
  children: ComponentChildren;
}

/** A project, a session or a source, with how it stands. */
export function Item({ name, tone, statusText, children }: Props): JSX.Element {
  return (
    <div class="item">
      <div class="row">
        <strong class="grow">{name}</strong>
        <Badge tone={tone}>{statusText}</Badge>
      </div>
      {children}
    </div>
  );
}
