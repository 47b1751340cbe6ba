import { isContainer } from "../../../base/index.ts";
import { excerpt } from "../../../protocol/event.ts";
import { commas, Fields, indented, PROSE_BYTES } from "./fields.ts";

/** Summarises a payload whose shape we do not know, by choosing the fields whose names suggest that they matter. */

export interface Outline {
  /** One line that tells this payload from others. */
  title: string;
  /** `path: value`, in the payload's own order. */
  lines: string[];
  /** Where a person can see the thing itself. */
  link: string;
}

interface Leaf {
  path: string[];
  /** The last name in the path, in snake case. */
  name: string;
  text: string;
}

const MAX_LEAVES = 2000;
/** More than is ever shown. Nothing past it is read, so that a huge text costs no more than a short one. */
const LEAF_LENGTH = 2 * PROSE_BYTES;
const LIST_ITEMS = 5;
/** Fields are added until they take this many characters. */
const BUDGET = 400;
const NESTED_TEXT_BYTES = 300;

const NAME_WEIGHT = 6;
/** By the last word of a field's name. */
const WEIGHTS: [RegExp, number][] = [
  [/(?:^|_)(?:status|state|result|conclusion|outcome|severity|priority|success|passed|failed|active)$|^level$/, 8],
  [/(?:^|_)(?:title|summary|subject|headline|message|msg|errors?|reason|cause)$/, 7],
  [/(?:^|_)(?:name|description|text|body|content|comment|details?)$/, NAME_WEIGHT],
  [/(?:^|_)(?:ref|branch|tag|version|environment|env|sha|commit|revision|key|number|action|amount|host|service)$/, 5],
];
const OTHER_WEIGHT = 2;

const NEVER_SHOWN = /(?:^|_)(?:node_id|secret|token|password|api_key)$/;
const PICTURE = /avatar|^icon|thumbnail/i;
/** What surrounds the event, and is much the same in each. */
const SETTING = /^(?:repo|repository|project|organi[sz]ation|account|workspace|webhook|user|actor|sender)$/i;
const ID_NAME = /(?:^|_)(?:ids?|uuid|guid)$/;
const TIME_NAME = /(?:^|_)(?:at|time|timestamp|date)$/;
const TIME_OR_UUID = /^\d{4}-\d\d-\d\d[T ]\d|^\{?[\da-f]{8}-[\da-f-]{27}\}?$/i;
const URL_START = /^[a-z+]+:\/\/\S*$|^git@/i;
/** A link inside one of these leads to something other than what the event is about. */
const BYSTANDER = /^(?:user|actor|agent|author|creator|sender|owner|assignees?|config)$/i;
const API_LINK = /^\w+:\/\/(?:api|uploads)\.|\/(?:api|_apis|rest)\/|\{/;

/** `skip` names the top-level fields that the caller has already told. With `keepSmall`, a small payload keeps its ids. */
export function outline(body: Fields, skip: string[], keepSmall = false): Outline {
  const mayShow = ({ name, path }: Leaf): boolean => !NEVER_SHOWN.test(name) && !path.some((key) => PICTURE.test(key));
  const leaves = leavesOf(body.value, skip).filter(mayShow);
  const link = findLink(leaves);
  const rest = leaves.filter(({ text }) => text !== link);
  const isSmall = keepSmall && rest.reduce((sum, leaf) => sum + lineOf(leaf).length, 0) <= BUDGET;
  const chosen = isSmall ? rest : choose(rest, !link);
  const shown = rest.filter((leaf) => chosen.includes(leaf));
  return { title: titleOf(shown), lines: shown.map(lineOf), link };
}

/** What it calls itself, and its status. With no such name, its first fields. */
function titleOf(leaves: Leaf[]): string {
  const nearest = leaves.toSorted((a, b) => distanceOf(a) - distanceOf(b));
  const [status, title, name] = [8, 7, NAME_WEIGHT].map((weight) =>
    nearest.find(({ name, text }) => weightOfName(name) === weight && !/^(?:true|false|\d+)$/.test(text)),
  );
  const text = (title ?? name)?.text;
  if (!text) return excerpt(leaves.slice(0, 3).map(lineOf).join(", "), 80);
  return excerpt(text, 70) + (status ? ` (${excerpt(status.text, 20)})` : "");
}

/** Level by level, so that the shallow fields are found even in a huge payload. */
function leavesOf(root: unknown, skip: string[]): Leaf[] {
  const leaves: Leaf[] = [];
  const pending = [{ path: [] as string[], value: root }];
  for (const { path, value } of pending) {
    const text = plainText(value, path.length > 0)?.slice(0, LEAF_LENGTH);
    if (text?.trim()) leaves.push({ path, text, name: nameOf(path) });
    if (text !== undefined || !isContainer(value)) continue;
    if (Array.isArray(value) && value.length > LIST_ITEMS)
      leaves.push({ path: [...path, "length"], name: "number", text: String(value.length) });
    const keys = Object.keys(Array.isArray(value) ? value.slice(0, LIST_ITEMS) : value);
    for (const key of keys.slice(0, MAX_LEAVES - pending.length))
      if (path.length > 0 || !skip.includes(key)) pending.push({ path: [...path, key], value: value[key] });
  }
  return leaves;
}

/** The name of a status is the status, and the `href` under `html` is the HTML link. */
function nameOf(path: string[]): string {
  const names = path.filter((key) => !/^\d+$/.test(key)).slice(-2);
  const [last = "", parent = ""] = names.map((key) => snakeCase(key.slice(-60))).reverse();
  if (last === "href" && /^(?:html|web)$/.test(parent)) return "html_url";
  return /^(?:name|value|text)$/.test(last) && (weightOfName(parent) ?? 0) > NAME_WEIGHT ? parent : last;
}

const snakeCase = (key: string): string => key.replace(/(?<=[a-z])(?=[A-Z])|\W/g, "_").toLowerCase();

/** A plain value, a list of them, or a person's login. Undefined for anything that must be taken apart. */
function plainText(value: unknown, isNested: boolean): string | undefined {
  const fields = new Fields(value);
  if (!isContainer(value)) return fields.whole("");
  if (!Array.isArray(value))
    return (isNested && "avatar_url" in value && fields.text("login", "username")) || undefined;
  if (value.some(isContainer)) return undefined;
  const items = fields.list("").map((item) => item.text(""));
  return commas(items, 20);
}

function findLink(leaves: Leaf[]): string {
  const links = leaves
    .filter(({ text }) => new Fields(text).link("") && URL_START.test(text) && !API_LINK.test(text))
    .filter(({ path }) => !path.some((key) => BYSTANDER.test(key)));
  const distance = (leaf: Leaf): number =>
    distanceOf(leaf) +
    (/^(?:html_url|web_url|permalink)$/.test(leaf.name) ? 0 : /^(?:url|link)$/.test(leaf.name) ? 0.5 : 0.8);
  return links.sort((a, b) => distance(a) - distance(b))[0]?.text ?? "";
}

function choose(leaves: Leaf[], needsId: boolean): Leaf[] {
  const ranked = leaves.flatMap((leaf) => {
    const weight = weightOf(leaf, needsId);
    const isLongAndDeep = leaf.text.length > 150 && leaf.path.length > 2;
    return weight ? { leaf, score: weight - distanceOf(leaf) - (isLongAndDeep ? 2 : 0) } : [];
  });
  const chosen: Leaf[] = [];
  let used = 0;
  for (const { leaf } of ranked.sort((a, b) => b.score - a.score)) {
    if (used >= BUDGET) break;
    if (chosen.some(({ name, text }) => text === leaf.text && (name === leaf.name || text.length > 12))) continue;
    chosen.push(leaf);
    // One long text must not crowd out the rest.
    used += Math.min(lineOf(leaf).length, BUDGET / 4);
  }
  return chosen;
}

/** 0 for what says nothing to a reader. With no link, a top-level id is the only way to find the thing. */
function weightOf({ path, name, text }: Leaf, needsId: boolean): number {
  if (ID_NAME.test(name)) return needsId && path.length === 1 ? OTHER_WEIGHT + 2 : 0;
  if (TIME_NAME.test(name) || TIME_OR_UUID.test(text) || URL_START.test(text)) return 0;
  return weightOfName(name) ?? (text === "false" ? 0 : OTHER_WEIGHT);
}

const weightOfName = (name: string): number | undefined => WEIGHTS.find(([pattern]) => pattern.test(name))?.[1];

/** How far a field is from the heart of the event. */
function distanceOf({ path }: Leaf): number {
  const laterItems = path.filter((key) => /^[1-9]$/.test(key)).length;
  return path.length + laterItems + (path.length > 1 && SETTING.test(path[0] ?? "") ? 1.5 : 0);
}

function lineOf({ path, text }: Leaf): string {
  const value = indented(text, path.length > 2 ? NESTED_TEXT_BYTES : PROSE_BYTES);
  return path.length > 0 ? `${excerpt(path.map((key) => key.slice(0, 100)).join("."), 100)}: ${value}` : value;
}
