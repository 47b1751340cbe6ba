export type Mask = (text: string) => string;

const MASK = "[REDACTED]";

const CREDENTIALS: readonly [pattern: RegExp, replacement: string][] = [
  [/-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|$)/g, MASK],
  [/\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|whsec_|npm_|swb_)[\w+/=-]{8,}/g, MASK],
  [/\bAKIA[0-9A-Z]{16}\b|\beyJ[\w-]{8,4096}\.[\w-]{8,}\.[\w-]{8,}|\d{6,12}:[\w-]{30,}/g, MASK],
  [/\b(Bearer|Basic) [\w.+/=~-]{6,}/gi, `$1 ${MASK}`],
  [/(:\/\/[^\s/:@]{1,256}:)[^\s/@]{1,256}@/g, `$1${MASK}@`],
  [
    /((?:password|passwd|secret|token|x-sender|(?:api|access|private)[_-]?key)\w{0,30}\\?["']?\s{0,3}[=:]\s{0,3}\\?["']?|--(?:password|token|secret) )[^\s"'\\&]+/gi,
    `$1${MASK}`,
  ],
];

/** Hides the given secrets wherever they appear. Very short ones are left, as they would match ordinary words. */
export function maskKnown(text: string, secrets: Iterable<string>): string {
  let masked = text;
  for (const secret of secrets) if (secret.length >= 6) masked = masked.replaceAll(secret, MASK);
  return masked;
}

/** Hides whatever looks like a credential. For logs and the audit trail, where hiding too much does no harm. */
export function maskCredentials(text: string): string {
  return CREDENTIALS.reduce((masked, [pattern, replacement]) => masked.replace(pattern, replacement), text);
}

/** A token stands apart: it is no piece of a longer word, a path or a host name. In JSON it may follow an escape. */
const [START, END] = [/(?<=^|[^\w./@$-]|\\[nrt])/.source, /(?![\w/=+-]|\.\w)/.source];

const TOKENS: readonly RegExp[] = [
  /(sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|whsec_|npm_|swb_)(?=[\w-]{0,99}\d)[\w-]{20,255}/,
  /(AKIA)[0-9A-Z]{16}/,
  /(eyJ)[\w-]{8,4096}\.[\w-]{8,4096}\.[\w-]{8,4096}/,
  /([Aa]uthorization: (?:Bearer|Basic) )\w[\w.+=-]{7,4096}/,
].map(({ source }) => new RegExp(`${START}${source}${END}`, "g"));

const PRIVATE_KEY = /(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?:\n|\\n))(?:\w[\w+/]{63,75}(?:\n|\\n)){1,200}/g;

/**
 * Hides only what has the very shape of a credential, and keeps its prefix. This is for approvers, who must see all
 * that a command does, so no shell syntax, path or address is ever hidden.
 */
export function maskTokens(text: string): string {
  const masked = [...TOKENS, PRIVATE_KEY].reduce((rest, token) => rest.replace(token, `$1${MASK}`), text);
  return masked.replace(/(:\/\/[\w.%-]{1,256}:)[\w.%~+-]{1,256}@/g, `$1${MASK}@`);
}

/** A password in an address does not count, since tests are full of made-up ones. */
export const holdsToken = (text: string): boolean => [...TOKENS, PRIVATE_KEY].some((token) => text.search(token) >= 0);

const SECRET_FILE =
  /^(?:\.env.*|.*\.env|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx)|\.(?:netrc|npmrc|pypirc|pgpass|git-credentials|credentials\.json|claude\.json))$/i;
const SECRET_FOLDER = /^(?:\.env.*|\.(?:ssh|gnupg|aws|kube|docker|git))$/i;

/** Whether the file's name, or that of a folder in this relative path, is one under which secrets are usually kept. */
export function hasSecretName(path: string): boolean {
  const folders = path.split(/[\\/]/);
  return SECRET_FILE.test(folders.pop() ?? "") || folders.some((folder) => SECRET_FOLDER.test(folder));
}
