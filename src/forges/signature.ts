/**
 * The first line of each comment and pull request that we post, which forges do not show. The author cannot tell ours
 * apart, since the token may be a member's, and nor can the id, since the webhook may arrive before the API has answered.
 */
export const signatureOf = (nonce: string): string => `<!-- switchboard ${nonce.replace(/\W/g, "")} -->`;

/** Anyone can copy a signature, so it must never admit a text. */
export const isSigned = (text: string): boolean => /^\s*<!-- switchboard \w* -->/.test(text);

export const signed = (text: string, nonce = "publish"): string => `${signatureOf(nonce)}\n\n${text}`;
