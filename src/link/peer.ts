import type { Socket } from "node:net";
import * as z from "zod";
import { MIB, messageOf, notFound, Refusal, type RefusalKind, readLines, validate } from "../base/index.ts";

const MAX_FRAME_LENGTH = 64 * MIB;

/** One frame is one line of JSON: a call, or the result or error of a call. */
const frameSchema = z.object({
  id: z.number(),
  method: z.string().optional(),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z.object({ kind: z.string(), message: z.string() }).optional(),
});
type Frame = z.output<typeof frameSchema>;

/** A method that the other end may call. Whoever serves it says who the caller is: the call itself cannot. */
export interface Method<Params extends z.ZodType = z.ZodType, Result = unknown, Caller = unknown> {
  params: Params;
  run(params: z.output<Params>, caller: Caller): Result | Promise<Result>;
}
export type Methods<Caller = unknown> = Record<string, Method<z.ZodType, unknown, Caller>>;

export function method<Params extends z.ZodType, Result, Caller>(
  params: Params,
  run: (params: z.output<Params>, caller: Caller) => Result | Promise<Result>,
): Method<Params, Result, Caller> {
  return { params, run };
}

export type ParamsOf<M extends Method> = z.input<M["params"]>;
export type ResultOf<M extends Method> = Awaited<ReturnType<M["run"]>>;

export async function invoke<By>(methods: Methods<By>, name: string, params: unknown, by: By): Promise<unknown> {
  const found = Object.hasOwn(methods, name) ? methods[name] : undefined;
  if (!found) throw notFound(`The running hub does not know "${name}". Run: switchboard restart`);
  return found.run(validate(found.params, params, name), by);
}

/** The connection ended before the answer came. The call may or may not have happened. */
export class LinkClosed extends Error {
  constructor() {
    super("The connection to the hub was lost. Check it with: switchboard status");
  }
}

/** One end of the link. Either end may call the other; `Remote` is what the other end serves. */
export class Peer<Remote extends Methods> {
  readonly closed: Promise<void>;
  readonly #pending = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  #nextId = 1;

  constructor(
    private readonly socket: Socket,
    public methods: Methods = {},
    private readonly caller?: unknown,
  ) {
    const drop = (): void => void socket.destroy();
    socket.on("error", drop);
    const receive = (line: string): void => {
      try {
        if (!socket.destroyed) this.#receive(frameSchema.parse(JSON.parse(line)));
      } catch {
        drop();
      }
    };
    readLines(socket, MAX_FRAME_LENGTH, receive, drop);
    this.closed = new Promise((resolve) => {
      socket.once("close", () => {
        for (const call of this.#pending.values()) call.reject(new LinkClosed());
        this.#pending.clear();
        resolve();
      });
    });
  }

  get isOpen(): boolean {
    return this.socket.writable;
  }

  call<Name extends keyof Remote & string>(
    name: Name,
    params: ParamsOf<Remote[Name]>,
  ): Promise<ResultOf<Remote[Name]>> {
    return new Promise((resolve, reject) => {
      if (!this.isOpen) return reject(new LinkClosed());
      const id = this.#nextId++;
      this.#pending.set(id, { resolve: (result) => resolve(result as ResultOf<Remote[Name]>), reject });
      this.#send({ id, method: name, params });
    });
  }

  /** Ends the connection once what was sent has gone out. */
  close(): void {
    this.socket.destroySoon();
  }

  #send(frame: Frame): void {
    if (this.isOpen) this.socket.write(`${JSON.stringify(frame)}\n`);
  }

  async #serve(id: number, name: string, params: unknown): Promise<void> {
    try {
      this.#send({ id, result: await invoke(this.methods, name, params, this.caller) });
    } catch (error) {
      this.#send({
        id,
        error: { kind: error instanceof Refusal ? error.kind : "unavailable", message: messageOf(error) },
      });
    }
  }

  #receive({ id, method: name, params, result, error }: Frame): void {
    if (name !== undefined) return void this.#serve(id, name, params);
    const call = this.#pending.get(id);
    this.#pending.delete(id);
    if (error) call?.reject(new Refusal(error.kind as RefusalKind, error.message));
    else call?.resolve(result);
  }
}
