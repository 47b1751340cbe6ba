import type { StandardSchemaV1 } from "@standard-schema/spec";
import { invalid } from "./errors.ts";

export function describeIssues(issues: readonly StandardSchemaV1.Issue[]): string {
  const described = issues.map(({ path = [], message }) => {
    const keys = path.map((segment) => String(typeof segment === "object" ? segment.key : segment));
    return keys.length > 0 ? `${keys.join(".")}: ${message}` : message;
  });
  return described.join("; ");
}

/** The value as the schema reads it, or a refusal that names each bad field. */
export function validate<Output>(schema: StandardSchemaV1<unknown, Output>, value: unknown, what: string): Output {
  const result = schema["~standard"].validate(value);
  if (result instanceof Promise) throw new TypeError(`The schema for ${what} must be synchronous.`);
  if (result.issues) throw invalid(`${what}: ${describeIssues(result.issues)}`);
  return result.value;
}
