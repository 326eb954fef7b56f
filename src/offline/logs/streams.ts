import type { LogOwner } from "../collection.ts";
import { MAX_LOGS_PER_FILE } from "../limits.ts";
import { LABEL, NAME, RANDOM } from "../names.ts";
import { Tail } from "./tail.ts";
import { unwrap } from "./unwrap.ts";

const GENERATED_POD = `${NAME}-${RANDOM}{5}`;
const CONTAINER = `(?<container>${LABEL})`;
const NAMESPACE = `(?<namespace>${LABEL})`;
const LEVEL = "(?:trace|debug|info|notice|warn|warning|error|fatal|\\d+)\\b";

function prefix(source: string): RegExp {
  return new RegExp(`^${source}(?: |$)`);
}

/** Those of `kubectl logs --prefix`, kail and kubetail. */
const PLAIN_PREFIXES = [
  prefix(String.raw`\[pod/(?<pod>${NAME})/${CONTAINER}\]`),
  prefix(String.raw`${NAMESPACE}/(?<pod>${NAME})\[${CONTAINER}\]:`),
  prefix(String.raw`\[(?<pod>${GENERATED_POD})(?: ${CONTAINER})?\]`),
];
/** Those of stern and Compose, which a program's own words can resemble. They count only if every line has one. */
const BARE_PREFIXES = [
  prefix(`(?:${NAMESPACE} )?(?<pod>${GENERATED_POD}|[a-z][a-z-]{0,62}-\\d{1,2}) (?!${LEVEL})${CONTAINER}`),
  prefix(String.raw`(?!${LEVEL})(?<container>[a-z][\w.-]{0,62}) {1,40}\|`),
];
/** stern says which containers it begins and ceases to follow. */
const ANNOUNCEMENT = new RegExp(`^[+-] (?:${NAMESPACE} )?(?<pod>${NAME}) (?:›|â€º|â\\x80º|\\?) ${CONTAINER}$`);
const FAREWELL = new RegExp(`^- (?:${LABEL} )?(${NAME})$`);
const ANNOUNCED_PREFIX = prefix(`(?<pod>${NAME}) ${CONTAINER}`);

export interface Stream {
  owner: LogOwner;
  lines: string[];
}

export function isAnnouncement(line: string): boolean {
  return ANNOUNCEMENT.test(line);
}

export function hasPodPrefix(line: string): boolean {
  return PLAIN_PREFIXES.some((pattern) => pattern.test(line));
}

/** Sorts interleaved lines by the container in their prefix, and keeps the tail of each. */
export class Streams {
  private readonly unprefixed = new Tail();
  private readonly prefixed = new Map<string, { owner: LogOwner; tail: Tail }>();
  /** The namespace of each pod that was announced. */
  private readonly announced = new Map<string, string | undefined>();
  private hasUnprefixed = false;
  /** Set when there were more containers than are kept apart. */
  overflowed = false;

  push(line: string): void {
    if (line === "" || this.takeAnnouncement(line)) return;
    const match = this.prefixOf(line);
    if (!match?.groups) {
      this.hasUnprefixed = true;
      this.unprefixed.push(line);
      return;
    }
    const { pod, container, namespace = this.announced.get(pod ?? "") } = match.groups;
    const key = `${namespace}/${pod}/${container}`;
    if (!this.prefixed.has(key)) {
      if (this.prefixed.size >= MAX_LOGS_PER_FILE) this.overflowed = true;
      else this.prefixed.set(key, { owner: structuredClone({ namespace, pod, container }), tail: new Tail() });
    }
    this.prefixed.get(key)?.tail.push(line.slice(match[0].length));
  }

  private takeAnnouncement(line: string): boolean {
    if (line[0] !== "+" && line[0] !== "-") return false;
    const { pod, namespace } = ANNOUNCEMENT.exec(line)?.groups ?? {};
    if (pod && this.announced.size < MAX_LOGS_PER_FILE) this.announced.set(pod, namespace);
    return pod !== undefined || this.announced.has(FAREWELL.exec(line)?.[1] ?? "");
  }

  private prefixOf(line: string): RegExpExecArray | undefined {
    if (this.announced.size > 0) {
      const [first = "", second = ""] = line.split(" ", 2);
      const hasNamespace = this.announced.get(second) === first;
      const match = ANNOUNCED_PREFIX.exec(hasNamespace ? line.slice(first.length + 1) : line);
      if (match && this.announced.has(match.groups?.pod ?? "")) {
        if (hasNamespace) match[0] = `${first} ${match[0]}`;
        return match;
      }
    }
    for (const patterns of this.hasUnprefixed ? [PLAIN_PREFIXES] : [PLAIN_PREFIXES, BARE_PREFIXES]) {
      for (const pattern of patterns) {
        const match = pattern.exec(line);
        if (match) return match;
      }
    }
    return undefined;
  }

  /** `stated` is what a command or a marker said of them all. */
  finish(stated: LogOwner = {}): Stream[] {
    const prefixed = [...this.prefixed.values()].map(({ owner, tail }) => ({
      owner: owner.pod ? { ...owner, namespace: owner.namespace ?? stated.namespace } : { ...owner, ...stated },
      lines: unwrap(tail.lines()),
    }));
    const all = [...prefixed, { owner: stated, lines: unwrap(this.unprefixed.lines()) }];
    return all.filter(({ lines }) => lines.length > 0);
  }
}
