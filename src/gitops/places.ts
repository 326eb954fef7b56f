import { sanitizeLine } from "../text/sanitize.ts";

const MAX_PART_LENGTH = 200;

/** A token can stand as the user, as the password or in the query. Only SSH's customary `git@` is kept. */
export function withoutCredentials(url: string): string {
  const [, scheme = "", rest = ""] = /^([a-z][\w+.-]*:\/\/)?(.*)$/is.exec(url.trim()) ?? [];
  const query = /^(?:[^/]*@)?[\w.-]+(?::\d+)?\/[^@?#]*(?=[?#])/.exec(rest);
  const address = query?.[0] ?? rest;
  // A password may hold an unescaped "/", "?" or "@", so all up to the last "@" goes.
  const bare = address.replace(/^.*@/s, (user) => (user === "git@" ? user : ""));
  return scheme + bare.replace(/[?#].*$/s, "");
}

export function shown(text: string): string {
  return sanitizeLine(text).slice(0, MAX_PART_LENGTH);
}

/** Such as "the repository https://example.com/shop.git (path apps/web, revision main)". */
export function describePlace(what: string, url: string | undefined, details: Record<string, unknown>): string {
  const known = Object.entries(details).flatMap(([label, value]) =>
    typeof value === "string" && value ? `${label} ${shown(value)}` : [],
  );
  return [what, url && shown(withoutCredentials(url)), known.length > 0 && `(${known.join(", ")})`]
    .filter(Boolean)
    .join(" ");
}
