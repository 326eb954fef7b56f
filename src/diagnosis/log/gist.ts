import { excerpt } from "../../text/excerpt.ts";

const MESSAGE = field("msg|message|@message|@m|M");
const ERROR = field("err|error|error\\.message|errmsg|exception|reason");
const KLOG_HEADER = /^[IWEF]\d{4} [\d:.]{8,15} {1,8}\d{1,8} [\w.-]{1,60}:\d{1,6}\] /;
/** Process, thread and connection numbers, which differ from run to run. */
const PROCESS_IDS = /\[\d{1,7}\]:? |\b\d{1,7}#\d{1,7}: |^\d{1,7}:[MCSX] \d\d \w{3} [\d :.]{12,20} # /g;

/** The values end where the next key begins, since their own quotes are no longer escaped. */
function field(keys: string): RegExp[] {
  return [
    new RegExp(`"(?:${keys})" ?: ?"(.{1,900}?)(?:"(?=, ?"[\\w.@-]{1,40}" ?:| ?\\})|$)`),
    new RegExp(`(?:^|\\s)(?:${keys})="(.{1,900}?)(?:"(?= {1,4}"?[\\w.-]{1,40}"?=|$)|$)`),
  ];
}

/** Undoes the escaping of JSON and logfmt, so that one wording serves every format. */
export function unescaped(line: string): string {
  return line
    .replace(/\\{1,7}(["'])/g, "$1")
    .replace(/\\{1,4}[nt]/g, " ")
    .replaceAll("\\u003e", ">")
    .replaceAll("\\u003c", "<")
    .trimEnd();
}

/** What a line says, without its logger's fields. */
export function gist(line: string): string {
  const [message, error] = [MESSAGE, ERROR].map((forms) => forms.map((form) => form.exec(line)?.[1]).find(Boolean));
  if (message && /^(?:\S{0,40} )?\{|(?:^|\s)msg="/.test(line)) return (error ? `${message}: ${error}` : message).trim();
  return line.replace(KLOG_HEADER, "").replace(PROCESS_IDS, "").trim();
}

/** A statement followed by the gist of a line, in the same words after every restart. */
export function quoting(statement: string, line = ""): string {
  const quote = excerpt(gist(line));
  return quote ? `${statement}: ${quote}` : statement;
}
