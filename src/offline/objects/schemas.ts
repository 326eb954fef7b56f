import * as z from "zod";
import type { KubeObject, Node, PodTemplate } from "../../model/objects.ts";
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
  text,
  word,
} from "./fields.ts";
import { podSpec } from "./pod-schema.ts";

export const nodeSchema: z.ZodType<Node> = kubeObject.extend({
  status: maybe(
    z.object({
      conditions,
      nodeInfo: maybe(z.object({ architecture: text, operatingSystem: text, kernelVersion: text, osImage: text })),
    }),
  ),
});

export interface Owner extends KubeObject {
  spec?: { template?: PodTemplate };
}

export const OWNER_KINDS = new Set(["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob"]);

export const ownerSchema: z.ZodType<Owner> = kubeObject.extend({
  spec: maybe(z.object({ template: maybe(z.object({ spec: podSpec })) })),
});

const subject = maybe(z.object({ kind: text, namespace: maybe(identifier), name, uid: text, fieldPath: text }));

/** Covers both the core group and events.k8s.io. */
export const eventSchema = z.object({
  metadata: maybe(z.object({ namespace: maybe(identifier), creationTimestamp: text })),
  involvedObject: subject,
  regarding: subject,
  type: text,
  reason: text,
  message,
  note: message,
  lastTimestamp: text,
  deprecatedLastTimestamp: text,
  eventTime: text,
  series: maybe(z.object({ lastObservedTime: text })),
});

/** Only the keys of a Secret or ConfigMap are ever of use. */
const keysOnly = maybe(
  z.record(z.string(), z.unknown()).transform((data) => Object.fromEntries(Object.keys(data).map((key) => [key, ""]))),
);
const keyed = kubeObject.extend({ data: keysOnly, binaryData: keysOnly, stringData: keysOnly });
const addresses = listOf(z.object({ ip: text }));

/** The kinds that a rule may look up. */
export const LOOKUP_SCHEMAS = new Map<string, z.ZodType<KubeObject>>([
  ["Secret", keyed],
  ["ConfigMap", keyed],
  [
    "Service",
    kubeObject.extend({
      spec: z.object({
        type: text,
        clusterIP: text,
        clusterIPs: listOf(word),
        externalName: text,
        selector: labels,
        ports: listOf(z.object({ name: text, port: z.int() })),
      }),
    }),
  ],
  ["Endpoints", kubeObject.extend({ subsets: listOf(z.object({ addresses, notReadyAddresses: addresses })) })],
  [
    "EndpointSlice",
    kubeObject.extend({
      endpoints: listOf(z.object({ addresses: listOf(word), conditions: maybe(z.object({ ready: flag })) })),
    }),
  ],
  [
    "APIService",
    kubeObject.extend({
      spec: z.object({
        group: text,
        version: text,
        service: maybe(z.object({ namespace: name, name, port: integer })),
      }),
      status: maybe(z.object({ conditions })),
    }),
  ],
  ["HelmChart", kubeObject],
]);
