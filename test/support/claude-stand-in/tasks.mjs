// Work that outlasts its turn.
import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { recorded, replay } from "./wire.mjs";

const running = new Set();
/** What Claude has yet to be told. */
export const notifications = [];
export const tasks = new EventEmitter();

/** `work` resolves with a `status` and a `summary`. Returns the content of the tool's result. */
export function startTask(transcript, tool_use_id, description, work) {
  const task_id = randomBytes(5).toString("hex");
  const task = { ...recorded(transcript, "background_tasks_changed")[0].tasks[0], task_id, description };
  running.add(task);
  replay(transcript, "background_tasks_changed", { tasks: [...running] });
  replay(transcript, "task_started", { task_id, tool_use_id, description });
  work().then(({ status, summary }) => {
    running.delete(task);
    replay(transcript, "task_updated", { task_id, patch: { status } });
    replay(transcript, "task_notification", { task_id, tool_use_id, status });
    replay(transcript, "background_tasks_changed", { tasks: [...running] });
    notifications.push(`<task-notification>${task_id}: ${summary}</task-notification>`);
    tasks.emit("ended");
  });
  const { content } = recorded(transcript, "user").at(-1).message.content[0];
  return typeof content === "string" ? content.replace("TASK", task_id) : content;
}
