import * as z from "zod";
import { identifier } from "../../base/fields.ts";
import { messageOf, validate } from "../../base/index.ts";
import { codeRefSchema } from "../code-ref.ts";
import type { SourceContext } from "../source.ts";

/** Platforms often give ids as numbers. */
const messageSchema = z.looseObject({
  id: identifier,
  sender: z.looseObject({ id: identifier, name: z.string().optional() }),
  group: identifier.optional(),
  thread: identifier.optional(),
  text: z.string(),
  code: codeRefSchema.optional(),
});
const eventSchema = z.looseObject({ text: z.string().min(1), code: codeRefSchema.optional() });

/** The documented members of the context, each of which checks what it is given. The internal ones are left out. */
export function contextForModule(context: SourceContext): SourceContext {
  return {
    name: context.name,
    accept: async (message) => context.accept(validate(messageSchema, message, "accept()")),
    acceptEvent: async (event) => context.acceptEvent(validate(eventSchema, event, "acceptEvent()")),
    press: async (sender, data) => context.press(String(sender), String(data)),
    places: () => context.places(),
    admitOwner: async (id) => context.admitOwner(validate(identifier, id, "admitOwner()")),
    useAccount: async (id) => context.useAccount(validate(identifier, id, "useAccount()")),
    moveGroup: async (from, to) =>
      context.moveGroup(validate(identifier, from, "moveGroup()"), validate(identifier, to, "moveGroup()")),
    isOpen: (id) => context.isOpen(String(id)),
    secret: (variable) => context.secret(variable),
    load: (key) => context.load(key),
    save: async (key, value, keepMs) => context.save(key, value, keepMs),
    connected: (detail) => context.connected(detail ? String(detail) : undefined),
    fault: (text) => context.fault(messageOf(text)),
  };
}
