/** SQL that holds if a value in the JSON, and not merely a key, matches a parameter made by `searchPatterns`. */
export function hasValueMatching(json: string, parameter: string): string {
  // LIKE rules most rows out cheaply. GLOB would stop at a NUL.
  return `${json} like (${parameter} ->> 0) and exists (select 1 from json_tree(iif(json_valid(${json}), replace(${json}, '\\u0000', '\\u0020'), '{}'))
    where type = 'text' and (atom glob (${parameter} ->> 1) or atom glob (${parameter} ->> 2)))`;
}

/** Matches the text in any letter case, which SQLite knows only for ASCII, and however its accents are composed. */
export function searchPatterns(text: string | undefined): string | null {
  if (!text) return null;
  const anyCase = (letter: string): string => {
    const cases = new Set(
      [letter, letter.toLowerCase(), letter.toUpperCase()].filter((each) => [...each].length === 1),
    );
    return cases.size > 1 || "*?[".includes(letter) ? `[${[...cases].join("")}]` : letter;
  };
  const wanted = text.slice(0, 2000).replaceAll("\0", " ").normalize("NFC");
  const globs = [wanted, wanted.normalize("NFD")].map((form) => `*${[...form].map(anyCase).join("")}*`);
  return JSON.stringify([`%${wanted.replace(/[^a-z\d]+/gi, "%")}%`, ...globs]);
}
