import { type CountryCode, isSupportedCountry, parsePhoneNumberFromString } from "libphonenumber-js/min";
import { compact } from "../../base/index.ts";

/** One spelling for an address or a phone number. `region` says whose national numbers are meant. */
export function normaliseHandle(given: string, region?: CountryCode): string | undefined {
  const visible = given.replace(/\p{Cf}/gu, "").trim();
  const handle = visible.replace(/^(?:e|p|tel|mailto):/i, "");
  if (handle.includes("@")) return handle.toLowerCase();
  const candidates = [handle.replace(/^00/, "+"), `+${handle}`].map((each) =>
    parsePhoneNumberFromString(each, { defaultCountry: region, extract: false }),
  );
  return candidates.find((number) => number?.isPossible())?.number;
}

/** The country of the owner's own number, or else of this machine's language. */
export function guessRegion(ownHandles: readonly string[]): CountryCode | undefined {
  const fromNumber = compact(ownHandles.map((each) => parsePhoneNumberFromString(each)?.getPossibleCountries()[0]));
  const fromLocale = new Intl.Locale(new Intl.DateTimeFormat().resolvedOptions().locale).region ?? "";
  return fromNumber[0] ?? (isSupportedCountry(fromLocale) ? fromLocale : undefined);
}
