/** Broad on purpose: it only decides whether a log is worth showing to the rules. */
const TROUBLE = new RegExp(
  [
    String.raw`\b(?:err|errors?|fatal|ftl|panic(?:ked)?|crit(?:ical)?|emerg|severe|fail(?:ed|ure|s)?|traceback)\b`,
    String.raw`\b(?:cannot|can't|could ?n[o']t|unable to|denied|refused|forbidden|unauthorized|invalid|illegal)\b`,
    String.raw`\b(?:unsupported|unrecogni[sz]ed|incompatible|unreachable|unexpected|killed|aborted|corrupt(?:ed)?)\b`,
    String.raw`\bnot (?:found|permitted|supported|set|defined|allowed|compatible|support)|\bno (?:such|space|route|matches)\b`,
    String.raw`\b(?:is required|must be|timed out|out of memory|too many|already (?:in use|locked|exists)|missing|read-only file|segmentation)`,
    String.raw`\w(?:error|exception)\b|\bexception\b|core dumped|\bsig(?:ill|segv|abrt|bus)\b|^[EF]\d{4} |"s":"[EF]"`,
  ].join("|"),
  "i",
);
const LOG_LINE =
  /^\W{0,2}(?:\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:\d\d|[IWEF]\d{4} |(?:time|ts|level)=|(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL)\b)|\d\d:\d\d:\d\d|^\{"(?:level|time|ts|msg|@?timestamp)"|^\+{1,3} /;

export function showsTrouble(line: string): boolean {
  return TROUBLE.test(line);
}

export function looksLogged(line: string): boolean {
  return LOG_LINE.test(line);
}

const ERROR_OPENING =
  /^\W{0,2}(?:error|fatal|panic|warning|exec |traceback|caused by|exception|failed to|unable to|cannot|could not|can't|illegal instruction|segmentation fault|killed$|usage:)|^[\w.$]{1,120}(?:Error|Exception)\b/i;
/** A program, a path a place in a source file or a level in capitals, and then a colon. */
const SPEAKER = /^[a-z/.<[][^\s:]{0,200}(?::\d{1,6})?: |^\{"|\b(?:FAILED|ERROR|FATAL): /;

/** True for a line in a form that programs print and people do not write. */
export function isMachineMade(line: string): boolean {
  return looksLogged(line) || ERROR_OPENING.test(line) || SPEAKER.test(line);
}
