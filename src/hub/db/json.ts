/** The value of a JSON column, or undefined if the column is empty or damaged. */
export function readJson<Value>(text: string | null | undefined): Value | undefined {
  try {
    return text ? (JSON.parse(text) ?? undefined) : undefined;
  } catch {
    return undefined;
  }
}
