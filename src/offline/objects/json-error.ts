const SPACE = /\s*/y;
const LITERAL = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;

function endOf(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : -1;
}

function endOfString(text: string, start: number): number {
  if (text[start] !== '"') return -1;
  for (let at = start + 1; at < text.length && text.charCodeAt(at) >= 0x20; at++) {
    if (text[at] === '"') return at + 1;
    if (text[at] === "\\" && !'"\\/bfnrtu'.includes(text[++at] ?? "")) break;
  }
  return -1;
}

/** Where a text stops being JSON. JSON.parse often leaves that out, and quotes the text instead, secrets and all. */
export function firstJsonError(text: string): number {
  const closers: string[] = [];
  let expected: "value" | "key" | "colon" | "comma" = "value";
  let mayClose = false;
  for (let at = endOf(SPACE, text, 0); at < text.length; ) {
    const character = text[at];
    let end = at + 1;
    if (character === closers.at(-1) && (mayClose || expected === "comma")) {
      closers.pop();
      expected = "comma";
    } else if (expected === "comma") {
      if (character !== ",") return at;
      expected = closers.at(-1) === "}" ? "key" : "value";
    } else if (expected === "colon") {
      if (character !== ":") return at;
      expected = "value";
    } else if (expected === "key") {
      end = endOfString(text, at);
      expected = "colon";
    } else if (character === "{" || character === "[") {
      closers.push(character === "{" ? "}" : "]");
      expected = character === "{" ? "key" : "value";
    } else {
      end = Math.max(endOfString(text, at), endOf(LITERAL, text, at));
      expected = "comma";
    }
    if (end === -1) return at;
    mayClose = character === "{" || character === "[";
    at = endOf(SPACE, text, end);
  }
  return text.length;
}
