import { createSecureContext, rootCertificates } from "node:tls";
import type { TlsSettings } from "../../net/guarded-client.ts";

/** In PEM. */
export interface TlsMaterial {
  ca?: string;
  cert?: string;
  key?: string;
  verify: boolean;
}

/** For an `--insecure-registry`, where a check of the certificate would protect nothing. */
export const UNVERIFIED: TlsSettings = { id: "unverified", verify: false };

/** Throws if the certificate and key are not a usable pair. */
export function createTlsSettings(host: string, { ca, cert, key, verify }: TlsMaterial): TlsSettings {
  // A private CA adds to the public ones, since a registry's storage often has a public certificate.
  const trust = ca === undefined ? {} : { ca: [...rootCertificates, ca] };
  const withoutIdentity = { id: `trust ${host}`, context: createSecureContext(trust), verify };
  if (cert === undefined) return { ...withoutIdentity, withoutIdentity };
  return { id: `identity ${host}`, context: createSecureContext({ ...trust, cert, key }), verify, withoutIdentity };
}
