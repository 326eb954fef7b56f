import { gzipSync } from "node:zlib";
import { collectionOf, type Crd } from "../../helm/crds/crd.ts";
import type { KubeReader } from "../../kube/access.ts";
import { isStatus } from "../../kube/errors.ts";
import type { KubeObject } from "../../model/objects.ts";

/** Gzipped, for all CRDs of an attempt. The record is one Secret. */
const MAX_BACKUP_BYTES = 200_000;
/** Ends the listing of objects that could hardly fit. */
const MAX_UNPACKED_BYTES = 20 * MAX_BACKUP_BYTES;

export interface Backup {
  packed: Buffer;
  /** False when the objects could not be listed. */
  isWhole: boolean;
}

/** Without what the API server sets, so that `kubectl create` takes it. */
function restorable({ metadata, ...rest }: KubeObject): KubeObject {
  const { resourceVersion: _version, uid: _uid, managedFields: _fields, ...kept } = metadata;
  return { ...rest, metadata: kept };
}

function restorableCrd({ status: _status, ...crd }: Crd): KubeObject {
  return restorable(crd);
}

export function backupOfEmpty(crd: Crd): string {
  return gzipSync(JSON.stringify(restorableCrd(crd))).toString("base64");
}

/** Undefined when it is too large. */
async function backupOf(kube: KubeReader, crd: Crd): Promise<Backup | undefined> {
  const collection = collectionOf(crd);
  const items = [restorableCrd(crd)];
  let isWhole = collection !== undefined;
  let bytes = 0;
  try {
    for await (const object of collection ? kube.list(collection) : []) {
      const item = restorable(object);
      bytes += JSON.stringify(item).length;
      if (bytes > MAX_UNPACKED_BYTES) return undefined;
      items.push(item);
    }
  } catch (error) {
    if (!isStatus(error, 403, 404, 500)) throw error;
    isWhole = false;
  }
  const packed = gzipSync(JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  return packed.length <= MAX_BACKUP_BYTES ? { packed, isWhole } : undefined;
}

/**
 * Those of `crds` that fit, by name. A remedy does not see the earlier plans of its attempt, so the CRDs that are
 * `owned` by now are taken to have used their share.
 */
export async function backupsOf(kube: KubeReader, crds: Crd[], owned: Crd[]): Promise<Map<string, Backup>> {
  const backups = new Map<string, Backup>();
  if (crds.length === 0) return backups;
  let room = MAX_BACKUP_BYTES;
  for (const crd of owned) if (room > 0) room -= (await backupOf(kube, crd))?.packed.length ?? 0;
  for (const crd of crds) {
    const backup = room > 0 ? await backupOf(kube, crd) : undefined;
    if (!backup || backup.packed.length > room) continue;
    room -= backup.packed.length;
    backups.set(crd.metadata.name, backup);
  }
  return backups;
}
