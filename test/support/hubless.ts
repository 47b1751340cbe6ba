import { onTestFinished } from "vitest";

/** A source in this process, with a context that only records what it is given. */
export function withoutHub(definition, options, { secret = "", saved = new Map(), state = "queued" } = {}) {
  const heard = [];
  const context = {
    name: "test",
    accept: async (message) => heard.push(message) && { state },
    press: async (sender, data) => heard.push({ press: data, sender }) && "Pressed",
    secret: () => secret,
    load: (key) => saved.get(key),
    save: async (key, value) => void saved.set(key, structuredClone(value)),
    connected: () => {},
    places: () => [],
    useAccount: async () => {},
    admitOwner: async () => {},
  };
  const source = definition.create(options, context);
  return {
    source,
    context,
    heard,
    saved,
    texts: () => heard.map(({ text, press }) => text ?? press),
    /** Resolves once the source is connected, with a function that stops it. */
    async start() {
      const stopping = new AbortController();
      let running;
      const stop = () => {
        stopping.abort();
        return running.catch(() => {});
      };
      onTestFinished(stop);
      await new Promise((connected, failed) => {
        context.connected = connected;
        running = source.run(stopping.signal);
        running.catch(failed);
      });
      return stop;
    },
    send: (message) =>
      source.send({
        text: "",
        plain: true,
        nonce: crypto.randomUUID(),
        signal: new AbortController().signal,
        ...message,
      }),
  };
}
