import { bash, ourTool } from "./hosted-world.ts";

/**
 * Has the model do what the first line of each event says, however often a turn is cut short. A line is a name and
 * then orders, as in "ci-7 run=deploy outcome=failed summary". A turn ends with "Answered" and its events' names.
 * "job=2" starts two seconds of background work, which ends by making a file of the event's name in `jobFolder`. A
 * turn that hears of that end also says "Finished" and the name.
 * "edit=good" writes that word to a file of the event's name, and "publish" proposes it as "Fix NAME with good". A failed
 * run has its line in its log, after "orders: ".
 * `intervene` gets the steps that the turn has taken, and may give a step of its own instead of the next.
 */
export function obeyEvents(model, intervene = () => {}, jobFolder = ".") {
  const step = async (_text, { messages, turnStart }) => {
    // Over a long run, the record of requests would outgrow everything else.
    model.requests.length = 0;
    const turn = messages.slice(turnStart);
    const events = turn.flatMap(({ role, content }) => (role === "user" ? eventsIn(content ?? "") : []));
    const plan = events.flatMap((event) => stepsFor(event, jobFolder));
    // As Claude would, it tries an ack again that failed on a full disk.
    const hasFailed = (call, i) =>
      call.content.name?.endsWith("ack") && /^(?!Settled)./.test(turn[i + 1].content ?? "");
    const taken = turn.filter((each, i) => each.role === "assistant" && !hasFailed(each, i)).length;
    const jobs = [...JSON.stringify(turn).matchAll(/<task-notification>[^<]*?true job-(\w+)/g)];
    const answer = [
      "Answered",
      ...events.map(({ name }) => `(${name})`),
      ...jobs.map(([, name]) => `Finished (${name})`),
    ].join(" ");
    return (await intervene(plan.slice(0, taken))) ?? plan[taken] ?? answer;
  };
  model.script = { shift: () => step };
}

function eventsIn(text) {
  return [...text.matchAll(/<channel [^>]*event_id="([^"]+)"[^>]*>\n(?:[^<]*?orders: )?(.*)/g)].map(([, id, line]) => {
    const [name, ...orders] = line.split(" ");
    return { ...Object.fromEntries(orders.map((order) => [...order.split("="), true])), id, name };
  });
}

function stepsFor({ id, name, run, job, edit, publish, outcome, summary }, jobFolder) {
  const command = `true job-${name} && sleep ${job} && touch ${jobFolder}/${name}`;
  return [
    job && { tool: "Bash", input: { command, run_in_background: true } },
    run && bash(`true ${run}`),
    edit && bash(`echo ${edit} > ${name}.txt`),
    publish && ourTool("publish", { title: `Fix ${name} with ${edit}` }),
    outcome && ourTool("ack", { event_ids: [id], outcome, summary: summary && `About (${name})` }),
  ].filter(Boolean);
}
