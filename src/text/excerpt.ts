const MAX_INPUT = 1000;
const MAX_EXCERPT = 300;

/** What differs between two runs that fail the same way, and what stands in for it. */
const VOLATILE: [RegExp, string][] = [
  [/^[IWEF]\d{4} [\d:.]{8,15} {1,8}\d{1,8} /, ""],
  [/\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d(?::\d\d)?(?:[.,]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d| UTC)?)?/g, "…"],
  [/\b\d\d:\d\d:\d\d(?:[.,]\d{1,9})?/g, "…"],
  [/\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g, "…"],
  [/\b(?:0x[0-9a-f]{4,16}|[0-9a-f]{12,128}|\d{9,11})(?:\.\d{1,9})?\b/g, "…"],
  [/(?<![\w.])(?:\d{1,9}(?:\.\d{1,9})?(?:ns|[µu]s|ms|s|m|h)){1,3}\b/g, "…"],
  [/\b(pid|attempt|retry|restart)([ =:#"]{1,3})\d{1,9}/gi, "$1$2…"],
  // The local end of a connection.
  [/[\d.]{7,15}:\d{1,5}->/g, ""],
  // A registry's redirect is signed in its query.
  [/\?[\w-]{1,64}=[^\s"]*/g, ""],
];

/** One short line of someone else's text, without the times and IDs that change with every restart. */
export function excerpt(text: string): string {
  const printable = text.slice(0, MAX_INPUT).replace(/[\p{Cc}\p{Cf}]/gu, " ");
  const steady = VOLATILE.reduce((rest, [pattern, standIn]) => rest.replace(pattern, standIn), printable)
    .replace(/\s+/g, " ")
    .replace(/^(?:\[?…\]?:? ?)+/, "")
    .trim();
  return steady.length > MAX_EXCERPT ? `${steady.slice(0, MAX_EXCERPT - 1)}…` : steady;
}
