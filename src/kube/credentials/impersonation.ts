import type { UserEntry } from "../kubeconfig/entries.ts";

/** The API server takes one value from each header line, and splits none at commas. */
export function impersonationHeaders(user: UserEntry): Record<string, string[]> {
  const headers: [string, (string | undefined)[] | undefined][] = [
    ["Impersonate-User", [user.as]],
    ["Impersonate-Uid", [user["as-uid"]]],
    ["Impersonate-Group", user["as-groups"]],
  ];
  for (const [key, values] of Object.entries(user["as-user-extra"] ?? {}))
    headers.push([`Impersonate-Extra-${escapeKey(key)}`, values]);
  return Object.fromEntries(
    headers.flatMap(([name, values = []]) => {
      const lines = values.flatMap((value) => (value === undefined ? [] : asUtf8(value)));
      return lines.length > 0 ? [[name, lines]] : [];
    }),
  );
}

/** Percent-encodes what a header's name cannot hold. */
function escapeKey(key: string): string {
  return encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29");
}

/** Node sends a header as Latin-1, one byte for each character. */
function asUtf8(value: string): string {
  return Buffer.from(value).toString("latin1");
}
