// What a kubeconfig's entries hold or point to. Files are read on each call, since they are rotated in place.
import { readFileSync } from "node:fs";
import type { ClusterEntry, UserEntry } from "./entries.ts";

export function readNamedFile(field: string, path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new Error(`cannot read the ${field} ${path} (${(error as NodeJS.ErrnoException).code})`);
  }
}

function pemOf(field: string, path: string | undefined, base64: string | undefined): Buffer | undefined {
  if (base64) return Buffer.from(base64, "base64");
  return path ? readNamedFile(field, path) : undefined;
}

export function authorityOf(cluster: ClusterEntry): Buffer | undefined {
  return pemOf("certificate-authority", cluster["certificate-authority"], cluster["certificate-authority-data"]);
}

export function certificateOf(user: UserEntry): { cert?: Buffer; key?: Buffer } {
  const cert = pemOf("client-certificate", user["client-certificate"], user["client-certificate-data"]);
  return cert ? { cert, key: pemOf("client-key", user["client-key"], user["client-key-data"]) } : {};
}
