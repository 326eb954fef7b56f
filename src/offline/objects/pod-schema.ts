import * as z from "zod";
import type { Pod, PodSpec } from "../../model/objects.ts";
import {
  conditions,
  flag,
  identifier,
  integer,
  kubeObject,
  labels,
  listOf,
  maybe,
  message,
  name,
  scalar,
  text,
  word,
} from "./fields.ts";

const port = z.union([z.int(), word]);
const words = listOf(scalar);

const probe = maybe(
  z.object({
    initialDelaySeconds: integer,
    periodSeconds: integer,
    timeoutSeconds: integer,
    failureThreshold: integer,
    httpGet: maybe(z.object({ path: text, port, scheme: text })),
    tcpSocket: maybe(z.object({ port })),
    grpc: maybe(z.object({ port: z.int() })),
    exec: maybe(z.object({ command: words })),
  }),
);

const securityContext = maybe(
  z.object({
    runAsUser: integer,
    runAsGroup: integer,
    fsGroup: integer,
    runAsNonRoot: flag,
    readOnlyRootFilesystem: flag,
    allowPrivilegeEscalation: flag,
    privileged: flag,
    capabilities: maybe(z.object({ add: listOf(word), drop: listOf(word) })),
  }),
);

const named = maybe(z.object({ name, optional: flag }));
const keyReference = z.object({ name, key: word, optional: z.boolean().catch(false) });
const valueSource = z.union([
  z.object({ secretKeyRef: keyReference }),
  z.object({ configMapKeyRef: keyReference }),
  z.object({ fieldRef: z.object({ fieldPath: word }) }),
]);

const container = z.object({
  name,
  image: identifier.catch(""),
  imagePullPolicy: text,
  command: words,
  args: words,
  workingDir: text,
  env: listOf(z.object({ name, value: maybe(scalar), valueFrom: maybe(valueSource) })),
  envFrom: listOf(z.object({ secretRef: named, configMapRef: named })),
  ports: listOf(z.object({ name: text, containerPort: z.int(), hostPort: integer, protocol: text })),
  resources: maybe(z.object({ limits: labels, requests: labels })),
  volumeMounts: listOf(z.object({ name, mountPath: word, readOnly: flag, subPath: text })),
  restartPolicy: text,
  restartPolicyRules: listOf(z.object({ exitCodes: maybe(z.object({ operator: text, values: listOf(z.int()) })) })),
  securityContext,
  startupProbe: probe,
  readinessProbe: probe,
  livenessProbe: probe,
  stdin: flag,
  tty: flag,
});

const volume = z.object({
  name,
  persistentVolumeClaim: maybe(z.object({ claimName: name })),
  hostPath: maybe(z.object({ path: word })),
  emptyDir: maybe(z.object({ medium: text, sizeLimit: text })),
  configMap: named,
  secret: maybe(z.object({ secretName: name, optional: flag })),
});

export const podSpec: z.ZodType<PodSpec> = z.object({
  containers: listOf(container).transform((containers = []) => containers),
  initContainers: listOf(container),
  restartPolicy: text,
  nodeName: maybe(identifier),
  nodeSelector: labels,
  serviceAccountName: maybe(identifier),
  automountServiceAccountToken: flag,
  enableServiceLinks: flag,
  hostNetwork: flag,
  dnsPolicy: text,
  runtimeClassName: text,
  securityContext,
  imagePullSecrets: listOf(z.object({ name })),
  volumes: listOf(volume),
});

const state = maybe(
  z.object({
    waiting: maybe(z.object({ reason: text, message })),
    running: maybe(z.object({ startedAt: text })),
    terminated: maybe(
      z.object({ exitCode: integer.pipe(z.int()), reason: text, message, startedAt: text, finishedAt: text }),
    ),
  }),
);

const statuses = listOf(
  z.object({
    name,
    image: maybe(identifier),
    imageID: text,
    ready: z.boolean().catch(false),
    started: flag,
    restartCount: integer.transform((count = 0) => count),
    state,
    lastState: state,
  }),
);

export const podSchema: z.ZodType<Pod> = kubeObject
  .extend({
    spec: podSpec.catch(() => ({ containers: [] })),
    status: maybe(
      z.object({
        phase: text,
        reason: text,
        startTime: text,
        conditions,
        initContainerStatuses: statuses,
        containerStatuses: statuses,
      }),
    ),
  })
  .transform(withSpecsForStatuses);

/** People cut the spec out of a pod to keep a report short. */
function withSpecsForStatuses(pod: Pod): Pod {
  const { spec, status } = pod;
  if (spec.containers.length > 0) return pod;
  const [containers = [], initContainers] = [status?.containerStatuses, status?.initContainerStatuses].map((list) =>
    list?.map((each) => ({ name: each.name, image: each.image ?? "" })),
  );
  return { ...pod, spec: { ...spec, containers, initContainers } };
}
