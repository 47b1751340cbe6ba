export type RefusalKind =
  "invalid" | "unauthenticated" | "forbidden" | "not-found" | "conflict" | "too-large" | "unavailable";

/** An expected "no". Its message names the cause and the fix, and is safe to show to whoever asked. */
export class Refusal extends Error {
  constructor(
    readonly kind: RefusalKind,
    message: string,
  ) {
    super(message);
  }
}

const refusalOf = (kind: RefusalKind) => (message: string) => new Refusal(kind, message);

export const invalid = refusalOf("invalid");
export const forbidden = refusalOf("forbidden");
export const notFound = refusalOf("not-found");
export const conflict = refusalOf("conflict");
export const tooLarge = refusalOf("too-large");
export const unavailable = refusalOf("unavailable");

/** `throw` as an expression, as in `find(id) ?? raise(notFound("…"))`. */
export function raise(error: Error): never {
  throw error;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The `code` of a system or SQLite error. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** For what answers by failing or not, as many git commands do. */
export const succeeds = (running: Promise<unknown>): Promise<boolean> => running.then(() => true).catch(() => false);

/** Undefined if `read` throws. For where every cause of that has the same remedy. */
export function attempt<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
