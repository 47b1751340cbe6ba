import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import { Refusal } from "../../base/errors.ts";
import { ANONYMOUS, HTTP } from "../chat-id.ts";
import type { Core } from "../core.ts";
import type { Role } from "../store/people.ts";
import type { Access } from "./access.ts";

export function hashToken(token: string): Buffer {
  return hash("sha256", token, "buffer");
}

export function newToken(): string {
  return `swb_${randomBytes(24).toString("base64url")}`;
}

/** The people who come in over HTTP, known by their tokens. */
export class Senders {
  #known?: { id: string; hash: Buffer }[];

  constructor(
    private readonly core: Core,
    private readonly access: Access,
  ) {
    core.signals.on("access", () => {
      this.#known = undefined;
    });
  }

  identify(token: string): string | undefined {
    this.#known ??= this.core.people
      .tokenHashes(HTTP)
      .map((sender) => ({ id: sender.id, hash: Buffer.from(sender.hash, "hex") }));
    const given = hashToken(token);
    return this.#known.filter((sender) => timingSafeEqual(sender.hash, given))[0]?.id;
  }

  isStillKnown(name: string): boolean {
    return this.#known?.some(({ id }) => id === name) ?? false;
  }

  async add(name: string, role: Role, token = newToken()): Promise<string> {
    if (!/^[\p{L}\p{N}][\p{L}\p{N}_.@-]{0,63}$/u.test(name) || name.toLowerCase() === ANONYMOUS) {
      throw new Refusal("invalid", `A sender's name is up to 64 letters, digits and _.@-, and is not "${ANONYMOUS}".`);
    }
    if (!/^[\x21-\x7e]{1,512}$/.test(token)) {
      throw new Refusal(
        "invalid",
        "A token must fit in a header: ASCII, with no spaces. Leave out --token to get a random one.",
      );
    }
    const owner = this.identify(token);
    if (owner !== undefined && owner !== name) {
      throw new Refusal("conflict", `The sender "${owner}" has that token. Choose another, or leave out --token.`);
    }
    const taken = this.list().find((sender) => sender.name.toLowerCase() === name.toLowerCase());
    // Running the same command again, or with another role, is harmless. Replacing a token unasked is not.
    if (taken && owner !== name) {
      throw new Refusal(
        "conflict",
        `The sender "${taken.name}" exists. To replace it, first run: switchboard sender remove ${taken.name}`,
      );
    }
    await this.access.allow({ source: HTTP, id: name, name: null, role }, "cli", hashToken(token).toString("hex"));
    return token;
  }

  list(): { name: string; role: Role }[] {
    return this.core.people.all().flatMap(({ source, id, role }) => (source === HTTP ? { name: id, role } : []));
  }
}
