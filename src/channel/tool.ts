import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";

/** A schema of an object, from zod 4.2 or any other library that implements Standard Schema with JSON Schema. */
export type InputSchema<Input> = StandardSchemaV1<unknown, Input> & StandardJSONSchemaV1<unknown, Input>;

export interface ToolCall {
  /** Fires when Claude Code cancels the call. */
  signal: AbortSignal;
  /** False when a plugin hook made the call. */
  fromModel: boolean;
}

export interface Tool<Input = unknown> {
  description: string;
  input: InputSchema<Input>;
  /** It only reads. In plan mode, any other tool opens a dialog, whatever the permission rules say. */
  readOnly?: boolean;
  /** Returns what Claude reads. What it throws becomes an error result. */
  run(input: Input, call: ToolCall): string | Promise<string>;
}

/** Gives `run` the type of `input`. */
export function defineTool<Input>(tool: Tool<Input>): Tool<Input> {
  return tool;
}
