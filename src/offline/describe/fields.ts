// A description is read by its field names and not by its indentation, which pastes often lose.

export interface Field {
  key: string;
  value: string;
  /** The lines up to the next known field. */
  more: string[];
}

const SECTIONS = "Init Containers|Containers|Ephemeral Containers|Conditions|Volumes|Events|System Info|Pod Template";
const OBJECT_KEYS =
  "Name|Namespace|Priority|Priority Class Name|Runtime Class Name|Service Account|Node|Start Time|Labels|Annotations|Status|SeccompProfile|IPs?|Controlled By|QoS Class|Node-Selectors|Tolerations|Readiness Gates|CreationTimestamp|Selector|Replicas|StrategyType|Roles|Taints|Parallelism|Schedule|Desired Number of Nodes Scheduled|Update Strategy|Architecture|Operating System|Kernel Version|OS Image";
const CONTAINER_KEYS =
  "Container ID|Image ID|Image|Host Ports?|Ports?|Command|Args|Last State|State|Reason|Message|Exit Code|Signal|Started|Finished|Ready|Restart Count|Limits|Requests|Liveness|Readiness|Startup|Environment Variables from|Environment|Mounts";
const KEYS = `${SECTIONS}|${OBJECT_KEYS}|${CONTAINER_KEYS}`;
const FIELD = new RegExp(`^(${KEYS}):(?:\\s+(.*))?$`);
const CONTAINER_NAME = /^([a-z0-9][a-z0-9-]{0,62}):$/;
const JOINED_FIELD = new RegExp(
  ` ((?:${KEYS}):(?= |$)|[a-z0-9-]{1,63}:(?= (?:Container ID|Image): )|(?:Normal|Warning) (?=[A-Z]\\w+ [\\d<]))`,
  "g",
);

/** The key of the field that begins a container, whose value is its name. */
export const CONTAINER = "container";

/** Markdown joins the lines of a description that was pasted outside a fence. */
export function splitJoined(line: string): string[] {
  if (!/^[A-Z][\w -]{1,32}: \S.* (?:Namespace|Roles|Image|Restart Count|Exit Code): /.test(line)) return [line];
  return line.startsWith("Message:") ? [line] : line.replace(JOINED_FIELD, "\n$1").split("\n");
}

export function isField(line: string): boolean {
  return FIELD.test(line.trim());
}

export function fieldsOf(lines: string[]): Field[] {
  const fields: Field[] = [];
  const trimmed = lines.map((line) => line.trim()).filter(Boolean);
  for (const [index, line] of trimmed.entries()) {
    const last = fields.at(-1);
    const [, key, value = ""] = FIELD.exec(line) ?? [];
    const container = /^(?:Container ID|Image):/.test(trimmed[index + 1] ?? "") ? CONTAINER_NAME.exec(line) : null;
    if (last?.key === "Events") last.more.push(line);
    else if (container) fields.push({ key: CONTAINER, value: container[1] ?? "", more: [] });
    else if (key) fields.push({ key, value: value === "<none>" ? "" : value, more: [] });
    else last?.more.push(line);
  }
  return fields;
}

export function fieldNamed(fields: Field[], key: string): Field | undefined {
  return fields.find((field) => field.key === key);
}

export function valueOf(fields: Field[], key: string): string | undefined {
  return fieldNamed(fields, key)?.value || undefined;
}

export function linesOf(field: Field | undefined): string[] {
  return field ? [field.value, ...field.more].filter(Boolean) : [];
}

/** The fields from the one with this key up to the first that has one of the others. */
export function span(fields: Field[], key: string, until: string[]): Field[] {
  const start = fields.findIndex((field) => field.key === key);
  if (start === -1) return [];
  const end = fields.findIndex((field, index) => index > start && until.includes(field.key));
  return fields.slice(start, end === -1 ? undefined : end);
}

export function isoTime(text: string | undefined): string | undefined {
  const time = Date.parse(text ?? "");
  return Number.isNaN(time) ? undefined : new Date(time).toISOString();
}
