// Unlike a saved report, a manifest has to be whole: a field that is dropped could hide an image.
import * as z from "zod";
import { labels, maybe, scalar } from "../../offline/objects/fields.ts";

/** Templates often leave a key with nothing after it. */
function optional<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.nullish().transform((value) => value ?? undefined);
}

function list<T>(item: z.ZodType<T>): z.ZodType<T[] | undefined> {
  return optional(z.array(item.nullable()).transform((items) => items.filter((each) => each !== null)));
}

const text = optional(scalar);
const texts = optional(
  z.record(
    z.string(),
    text.transform((value) => value ?? ""),
  ),
);
const named = z.object({ name: text.transform((value) => value ?? "") });
const requirement = z.object({ key: scalar, operator: scalar, values: list(scalar) });
const term = z.object({ matchExpressions: list(requirement), matchFields: list(requirement) });

const container = named.extend({
  image: text.transform((value) => value ?? ""),
  imagePullPolicy: text,
  command: list(scalar),
  args: list(scalar),
  workingDir: text,
  env: list(named.extend({ value: text, valueFrom: optional(z.object({})) })),
  volumeMounts: list(named.extend({ mountPath: scalar })),
});

export const podSpecSchema = z.object({
  containers: list(container).transform((all) => all ?? []),
  initContainers: list(container),
  nodeSelector: texts,
  affinity: optional(
    z.object({
      nodeAffinity: optional(
        z.object({
          requiredDuringSchedulingIgnoredDuringExecution: optional(
            z.object({ nodeSelectorTerms: list(term).transform((all) => all ?? []) }),
          ),
        }),
      ),
    }),
  ),
  serviceAccountName: text,
  imagePullSecrets: list(named),
  volumes: list(
    named.extend({
      persistentVolumeClaim: optional(z.object({ claimName: scalar })),
      hostPath: optional(z.object({ path: scalar })),
    }),
  ),
});

export const templateMetadataSchema = maybe(z.object({ labels }));

export const objectSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z
    .object({
      name: text,
      generateName: text,
      namespace: text,
      uid: text,
      creationTimestamp: maybe(z.string()),
      labels: maybe(texts),
      annotations: maybe(texts),
      ownerReferences: maybe(
        z.array(
          z.object({ apiVersion: scalar, kind: scalar, name: scalar, uid: scalar, controller: maybe(z.boolean()) }),
        ),
      ),
    })
    .nullish()
    .transform((given) => ({ ...given, name: given?.name ?? given?.generateName ?? "(unnamed)" })),
  spec: maybe(z.object({ replicas: maybe(z.int()), volumeClaimTemplates: maybe(z.array(z.object({}))) })),
  status: maybe(z.object({ phase: maybe(z.string()), desiredNumberScheduled: maybe(z.int()) })),
});

/** What a pull needs of a Secret or a ServiceAccount. */
export const credentialsSchema = z.object({
  data: maybe(texts),
  stringData: maybe(texts),
  imagePullSecrets: maybe(list(named)),
});
