import { parse } from "yaml";
import * as z from "zod";
import { authorityOf } from "../kubeconfig/contents.ts";
import { type ClusterEntry, type ExecEntry, text } from "../kubeconfig/entries.ts";
import type { Credential, CredentialSource } from "./credential.ts";
import { isInteractive, pluginError, runPlugin } from "./plugin-process.ts";

const DEFAULT_API_VERSION = "client.authentication.k8s.io/v1beta1";
const CLUSTER_EXTENSION = "client.authentication.k8s.io/exec";

const statusSchema = z
  .object({ token: text, clientCertificateData: text, clientKeyData: text, expirationTimestamp: text })
  .refine(({ token, clientCertificateData: cert, clientKeyData: key }) => ((cert ?? key) ? cert && key : token));

/** A kubeconfig's `exec`. One run serves every request until its credential expires or is refused. */
export class ExecPlugin implements CredentialSource {
  readonly #exec: ExecEntry;
  readonly #cluster: ClusterEntry;
  readonly #env: NodeJS.ProcessEnv;
  #held?: { credential: Credential; expiresAt: number };
  #pending?: Promise<Credential>;

  constructor(exec: ExecEntry, cluster: ClusterEntry, env: NodeJS.ProcessEnv) {
    this.#exec = exec;
    this.#cluster = cluster;
    this.#env = { ...env, ...Object.fromEntries(exec.env.map(({ name, value = "" }) => [name, value])) };
  }

  async current(): Promise<Credential> {
    if (this.#held && Date.now() < this.#held.expiresAt) return this.#held.credential;
    this.#pending ??= this.#run().finally(() => {
      this.#pending = undefined;
    });
    return this.#pending;
  }

  discard(credential: Credential): void {
    if (this.#held?.credential === credential) this.#held = undefined;
  }

  async #run(): Promise<Credential> {
    const exec = this.#exec;
    const interactive = isInteractive(exec);
    const info = {
      apiVersion: exec.apiVersion ?? DEFAULT_API_VERSION,
      kind: "ExecCredential",
      spec: { interactive, cluster: exec.provideClusterInfo ? clusterInfo(this.#cluster) : undefined },
    };
    const output = await runPlugin(exec, { ...this.#env, KUBERNETES_EXEC_INFO: JSON.stringify(info) }, interactive);
    const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = statusIn(output, exec);
    const credential = {
      authorization: token && `Bearer ${token.trim()}`,
      ...(cert && key && { cert: Buffer.from(cert), key: Buffer.from(key) }),
    };
    const expiresAt = Date.parse(expirationTimestamp ?? "");
    // Go writes a time that is not set as the year 1.
    this.#held = { credential, expiresAt: expiresAt >= 0 ? expiresAt : Infinity };
    return credential;
  }
}

function clusterInfo(cluster: ClusterEntry): object {
  const { extensions, "certificate-authority": _path, ...shared } = cluster;
  return {
    ...shared,
    "certificate-authority-data": authorityOf(cluster)?.toString("base64"),
    config: extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension ?? null,
  };
}

/** client-go takes YAML as well as JSON. */
function statusIn(output: string, exec: ExecEntry): z.output<typeof statusSchema> {
  try {
    return z.object({ status: statusSchema }).parse(parse(output, { logLevel: "error" })).status;
  } catch {
    // The parser's error would quote the output, which may hold a credential.
    throw pluginError(exec, "printed no ExecCredential with a token, or a certificate and its key");
  }
}
