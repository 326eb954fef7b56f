// Tells what people wrote from what programs printed.
import { isMachineMade, looksLogged, showsTrouble } from "../logs/trouble.ts";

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
