/** The fields that a host has use for. The rest are statistics, and lists of the client's tools, commands and skills. */
const KEPT = new Set(
  `type subtype uuid session_id state command_uuid idle cwd permissionMode claude_code_version message isReplay
  parent_tool_use_id tool_result_meta user_message_uuids error api_error api_error_status request_id request response
  tasks task_id task_type tool_use_id description is_backgrounded patch status rate_limit_info is_error result errors
  terminal_reason stop_reason total_cost_usd permission_denials origin startup_failure_reason`.split(/\s+/),
);
/** At any depth. */
const DROPPED = new Set(
  "run_id runId start_time end_time transcript_path prompt_id effort model context_window".split(" "),
);
const UUID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

/** Makes frames the same at every run, and cuts the client's longer texts to their first sentence. */
export function normalise(frames, folder) {
  const taskIds = frames.flatMap((frame) => frame.task_id ?? []);
  const uuids = new Map([[frames.find((frame) => frame.session_id)?.session_id, "SESSION"]]);
  const nameOf = (uuid) => uuids.get(uuid) ?? uuids.set(uuid, `ID-${uuids.size}`).get(uuid);
  const tidy = (key, value) => {
    if (DROPPED.has(key)) return undefined;
    if (key === "total_cost_usd") return Number(value.toFixed(6));
    if (typeof value !== "string") return value;
    const text = taskIds.reduce((text, id) => text.replaceAll(id, "TASK"), value.replaceAll(folder, "FOLDER"));
    return text.replace(UUID, nameOf).replace(/(?<=\.) [A-Z(].*| · resets .*/s, "");
  };
  return frames.map((frame) => JSON.parse(JSON.stringify(keptOf(frame), tidy)));
}

function keptOf(frame) {
  const kept = { type: frame.type, ...Object.fromEntries(Object.entries(frame).filter(([key]) => KEPT.has(key))) };
  if (kept.uuid && !kept.isReplay) kept.uuid = "UUID";
  if (kept.message) kept.message = { role: kept.message.role, content: kept.message.content };
  const { subtype, request_id, response: { claude_code_version } = {} } = kept.response ?? {};
  if (claude_code_version) kept.response = { subtype, request_id, response: { claude_code_version } };
  return kept;
}
