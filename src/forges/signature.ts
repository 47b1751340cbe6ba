/**
 * The first line of each comment and pull request that we post, which forges do not show. The author cannot tell ours
 * apart, since the token may be a member's, and nor can the id, since the webhook may arrive before the API has answered.
 */
export function signatureOf(nonce: string): string {
  return `<!-- switchboard ${nonce.replace(/\W/g, "")} -->`;
}

/** Anyone can copy a signature, so it must never admit a text. */
export function isSigned(text: string): boolean {
  return /^\s*<!-- switchboard \w* -->/.test(text);
}

export function signed(text: string, nonce = "publish"): string {
  return `${signatureOf(nonce)}\n\n${text}`;
}
