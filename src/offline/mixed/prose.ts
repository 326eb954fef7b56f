// Tells what people wrote from what programs printed.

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

const PERSONAL =
  /(?:^|\s)(?:I|I['’](?:m|ve|d|ll)|[Mm]y|[Oo]ur|[Hh]ere(?:['’]s| is| are))\s|^(?:Hi|Hello|Hey|Thanks|Thank you)\b[^:]*$|\?$/;
/** Headings, bold text, HTML, links, and the title of a bug report. */
const MARKUP = /^(?:#{2,6} \w|\*\*\w|<\/?(?:details|summary|p|br)\b|<!--)| #\d{1,7}$|^\[BUG\] |\]\(https?:/;
const BYLINE = /^\S{1,64} (?:commented|opened this issue)(?:$| (?:on|·|\d{1,2}|an?|last|yesterday)\b)/;
const COMMON_WORDS =
  /\b(?:the|a|an|is|are|was|it|this|that|these|to|of|and|but|with|when|after|in|on|for|from|you|we|have|has|be|keeps?)\b(?=[ ,.:]|$)/gi;
const SOURCE_CODE =
  /^\s*(?:func|package|import|return|if|for|def|const|let|var)\b| := |^(?:# )?[A-Z][A-Z\d]*_\w+(?:=|(?<=^# \w+) )|^\s*(?:\/\/|[})]$)|^\s*\w+\.\w+\(.*\);?$/;
const SENTENCE_LENGTH = 2000;

/** Begins a comment in a thread, often with no gap after the output in the one before. */
export function isByline(line: string): boolean {
  return BYLINE.test(line);
}

/** True for a line that only a person would write, which shows that its file is more than a log. */
export function isSurelyProse(line: string): boolean {
  const text = line.trim().slice(0, SENTENCE_LENGTH);
  return (
    !looksLogged(text) && (BYLINE.test(text) || MARKUP.test(text) || (PERSONAL.test(text) && !isMachineMade(text)))
  );
}

export function isSentence(line: string): boolean {
  const text = line.trim().slice(0, SENTENCE_LENGTH);
  if (/^(?: {4}|\t)/.test(line) || isMachineMade(text)) return false;
  const common = text.match(COMMON_WORDS)?.length ?? 0;
  return (
    common >= 3 || (common >= 1 && /^[A-Z].*[.!:]$/.test(text)) || /^(?:#|\d{1,2}\.|•) \w|^[\w ]{1,80}:$/.test(text)
  );
}

/** Code and settings are full of the words for failure. */
export function isSourceCode(lines: string[]): boolean {
  const code = lines.filter((line) => SOURCE_CODE.test(line)).length;
  return code >= 3 && code >= lines.length / 2 && !lines.some((line) => isMachineMade(line) && showsTrouble(line));
}

/** The error messages that a sentence quotes as code. */
export function quotedErrors(sentence: string): string[] {
  const spans = sentence.split("`").filter((_, index) => index % 2 === 1);
  return spans.filter((span) => span.split(" ").length >= 3 && showsTrouble(span));
}
