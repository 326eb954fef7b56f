// What is built here goes through the same schemas as an object from a file.
import { CONTAINER, type Field, fieldNamed, isoTime, linesOf, span, valueOf } from "./fields.ts";

type Raw = Record<string, unknown>;

export interface DescribedContainer {
  spec: Raw;
  /** Absent in a workload's template. */
  status?: Raw;
}

const AFTER_CONTAINERS = ["Containers", "Ephemeral Containers", "Conditions", "Volumes", "Events"];

function stateFields(fields: Field[], key: string): Field[] {
  return span(fields, key, ["Last State", "Ready", "Restart Count"]);
}

function stateOf(fields: Field[], key: string): Raw | undefined {
  const own = stateFields(fields, key);
  const reason = valueOf(own, "Reason");
  const message = linesOf(fieldNamed(own, "Message")).join("\n") || undefined;
  const startedAt = isoTime(valueOf(own, "Started"));
  const finishedAt = isoTime(valueOf(own, "Finished"));
  switch (own[0]?.value) {
    case "Waiting":
      return { waiting: { reason, message } };
    case "Running":
      return { running: { startedAt } };
    case "Terminated":
      return { terminated: { reason, message, startedAt, finishedAt, exitCode: valueOf(own, "Exit Code") } };
    default:
      return undefined;
  }
}

function probeOf(text: string | undefined): Raw | undefined {
  if (!text) return undefined;
  const number = (name: string): string | undefined => new RegExp(`${name}=(\\d{1,9})`).exec(text)?.[1];
  const [, type, port = "", path] = /^(http-get|tcp-socket) (?:https?:\/\/)?[^\s:]*:([\w-]+)(\S*)/.exec(text) ?? [];
  const action = { port: Number(port) || port, path };
  return {
    initialDelaySeconds: number("delay"),
    timeoutSeconds: number("timeout"),
    periodSeconds: number("period"),
    failureThreshold: number("#failure"),
    ...(type && { [type === "http-get" ? "httpGet" : "tcpSocket"]: action }),
  };
}

function pairsOf(field: Field | undefined): [string, string][] {
  return linesOf(field).flatMap((line) => {
    const [, key, value = ""] = /^([\w./-]{1,253}):(?:\s+(.*))?$/.exec(line) ?? [];
    return key ? [[key, value]] : [];
  });
}

function variableOf([name, value]: [string, string]): Raw {
  const [, key, kind, source, optional] =
    /^<set to the key '(\S{1,253})' (?:in|of) (secret|config map) '(\S{1,253})'>\s+Optional: (\w+)/.exec(value) ?? [];
  const reference = { name: source, key, optional: optional === "true" };
  if (key) return { name, valueFrom: { [kind === "secret" ? "secretKeyRef" : "configMapKeyRef"]: reference } };
  const fieldPath = /\(v1:(\S{1,253})\)$/.exec(value)?.[1];
  return fieldPath ? { name, valueFrom: { fieldRef: { fieldPath } } } : { name, value };
}

function specOf(name: string, fields: Field[]): Raw {
  const lines = (key: string): string[] => linesOf(fieldNamed(fields, key));
  const quantities = (key: string): Raw => Object.fromEntries(pairsOf(fieldNamed(fields, key)));
  const ports = [...lines("Port"), ...lines("Ports")].join().matchAll(/(\d{1,5})\/([A-Z]{3,4})/g);
  return {
    name,
    image: valueOf(fields, "Image"),
    command: fieldNamed(fields, "Command") && lines("Command"),
    args: fieldNamed(fields, "Args") && lines("Args"),
    ports: [...ports].map(([, port, protocol]) => ({ containerPort: Number(port), protocol })),
    resources: { limits: quantities("Limits"), requests: quantities("Requests") },
    livenessProbe: probeOf(valueOf(fields, "Liveness")),
    readinessProbe: probeOf(valueOf(fields, "Readiness")),
    startupProbe: probeOf(valueOf(fields, "Startup")),
    env: pairsOf(fieldNamed(fields, "Environment")).map(variableOf),
    envFrom: lines("Environment Variables from").map((line) => {
      const [source, kind] = line.split(/\s+/);
      return { [kind === "Secret" ? "secretRef" : "configMapRef"]: { name: source, optional: line.endsWith("true") } };
    }),
    volumeMounts: lines("Mounts").map((line) => {
      const [, mountPath, volume, mode] = /^(\S+) from (\S+) \((r[ow])/.exec(line) ?? [];
      return { name: volume, mountPath, readOnly: mode === "ro" };
    }),
  };
}

/** A description leaves a container's own restart policy out. What the kubelet did after exit code 0 shows it. */
function restartPolicyOf(fields: Field[], hasSiblings: boolean): string | undefined {
  const [state, lastState] = [stateFields(fields, "State"), stateFields(fields, "Last State")];
  if (valueOf(state, "Reason") === "CrashLoopBackOff" && valueOf(lastState, "Exit Code") === "0") return "Always";
  // The first restart comes at once. A pod whose only container is not to restart would have ended.
  const wasLeft = valueOf(state, "Exit Code") === "0" && valueOf(fields, "Restart Count") === "0";
  return wasLeft && hasSiblings ? "OnFailure" : undefined;
}

function containerOf(fields: Field[], restartPolicy: string | undefined): DescribedContainer {
  const name = fields[0]?.value ?? "";
  const state = stateOf(fields, "State");
  return {
    spec: { ...specOf(name, fields), restartPolicy },
    status: state && {
      name,
      image: valueOf(fields, "Image"),
      imageID: valueOf(fields, "Image ID"),
      ready: valueOf(fields, "Ready") === "True",
      restartCount: valueOf(fields, "Restart Count"),
      state,
      lastState: stateOf(fields, "Last State"),
    },
  };
}

export function containersIn(fields: Field[], section: "Containers" | "Init Containers"): DescribedContainer[] {
  const own = span(fields, section, AFTER_CONTAINERS);
  const starts = own.flatMap(({ key }, index) => (key === CONTAINER ? [index] : []));
  return starts.map((start, index) => {
    const part = own.slice(start, starts[index + 1]);
    return containerOf(part, section === "Containers" ? restartPolicyOf(part, starts.length > 1) : undefined);
  });
}
