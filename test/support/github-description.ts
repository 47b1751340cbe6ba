import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const FILE = join(
  process.env.SWITCHBOARD_TEST_ADAPTERS ?? "",
  "node_modules/@octokit/openapi/generated/api.github.com.json",
);
export const hasDescription = existsSync(FILE);

/** Where calls to the fake differ from GitHub's OpenAPI description. A reply may leave fields out, but invent none. */
export function differencesIn(exchanges) {
  const description = JSON.parse(readFileSync(FILE, "utf8"));
  const resolve = (node) =>
    node?.$ref
      ? resolve(
          node.$ref
            .split("/")
            .slice(1)
            .reduce((at, key) => at[key], description),
        )
      : node;

  function check(value, given, at, isRequest) {
    const schema = resolve(given);
    if (!schema) return [`${at} is not described`];
    if (value === null) return schema.nullable ? [] : [`${at} is null`];
    const choices = (schema.oneOf ?? schema.anyOf)?.map((each) => check(value, each, at, isRequest));
    if (choices) return choices.find((each) => each.length === 0) ?? choices[0];
    const type = Array.isArray(value) ? "array" : typeof value;
    if (schema.type.replace("integer", "number") !== type) return [`${at} is no ${schema.type}`];
    if (schema.enum && !schema.enum.includes(value)) return [`${at} cannot be ${value}`];
    if (type === "array") return value.flatMap((each) => check(each, schema.items, `${at}[]`, isRequest));
    if (type !== "object") return [];
    const missing = isRequest ? (schema.required ?? []).filter((key) => !(key in value)) : [];
    return [
      ...missing.map((key) => `${at} lacks ${key}`),
      ...Object.keys(value).flatMap((key) => check(value[key], schema.properties?.[key], `${at}.${key}`, isRequest)),
    ];
  }

  return exchanges.flatMap(({ method, path, query, json, status, reply }) => {
    const at = `${method} ${path}`;
    const [, item] =
      Object.entries(description.paths).find(
        ([template, each]) =>
          each[method.toLowerCase()] && new RegExp(`^${template.replace(/\{.*?\}/g, "[^/]+")}$`).test(path),
      ) ?? [];
    const operation = item?.[method.toLowerCase()];
    if (!operation) return [`${at} is not described`];
    const names = (operation.parameters ?? []).map((each) => resolve(each).name);
    const schemaOf = (part) => resolve(part)?.content?.["application/json"]?.schema;
    return [
      ...Object.keys(query).flatMap((name) => (names.includes(name) ? [] : `${at} takes no ${name}`)),
      ...(json ? check(json, schemaOf(operation.requestBody), `${at} request`, true) : []),
      // The description leaves out most refusals.
      ...(status < 400 && !operation.responses[status] ? [`${at} never answers ${status}`] : []),
      ...(status < 300 && reply ? check(reply, schemaOf(operation.responses[status]), `${at} reply`) : []),
    ];
  });
}
