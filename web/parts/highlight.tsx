import hljs from "highlight.js/lib/core";
import bash from "highlight.js/lib/languages/bash";
import c from "highlight.js/lib/languages/c";
import css from "highlight.js/lib/languages/css";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import javascript from "highlight.js/lib/languages/javascript";
import json from "highlight.js/lib/languages/json";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import type { ComponentChild } from "preact";

/** Loaded only when code is first shown, as it is larger than the rest of the page. */

const LANGUAGES = { bash, c, css, go, ini, java, javascript, json, python, ruby, rust, sql, typescript, xml, yaml };
for (const [name, language] of Object.entries(LANGUAGES)) hljs.registerLanguage(name, language);
hljs.registerAliases(["shell", "console"], { languageName: "bash" });

type Token = string | { scope?: string; children: Token[] };

/** Built from the library's tokens and not from its HTML, so that no text is ever read as markup. */
export function highlight(text: string, language: string): ComponentChild {
  return draw(tokensOf(text, language));
}

function tokensOf(text: string, language: string): Token {
  if (!hljs.getLanguage(language)) return text;
  const { _emitter: tokens, errorRaised } = hljs.highlight(text, { language, ignoreIllegals: true });
  return errorRaised ? text : (tokens as unknown as { rootNode: Token }).rootNode;
}

function draw(token: Token): ComponentChild {
  if (typeof token === "string") return token;
  return <span class={token.scope && `token-${token.scope.split(".")[0]}`}>{token.children.map(draw)}</span>;
}

/** The same, line by line. */
export function highlightLines(text: string, language: string): ComponentChild[] {
  const lines: ComponentChild[][] = [[]];
  const walk = (token: Token, scope?: string): void => {
    if (typeof token !== "string") for (const child of token.children) walk(child, token.scope ?? scope);
    else
      for (const [i, piece] of token.split("\n").entries()) {
        if (i > 0) lines.push([]);
        lines.at(-1)?.push(scope ? draw({ scope, children: [piece] }) : piece);
      }
  };
  walk(tokensOf(text, language));
  return lines;
}
