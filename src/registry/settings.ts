import type { TlsSettings } from "../net/guarded-client.ts";
import { isLoopback } from "../net/hosts.ts";
import { type ProxySettings, readProxySettings } from "../net/proxy.ts";
import { type DockerConfigSource, findDockerConfig } from "./auth/docker-config.ts";
import { canonicalHost } from "./config/hosts.ts";
import { emptyRegistriesFile, readRegistriesFile, type RegistriesFile } from "./config/registries-file.ts";
import { UNVERIFIED } from "./config/tls.ts";
import { isRegistryHost } from "./reference.ts";

export interface RegistrySettings extends RegistriesFile {
  insecureHosts: Set<string>;
  disableDefaultEndpoint: boolean;
  proxies: ProxySettings;
  dockerConfig?: DockerConfigSource;
}

export interface RegistryOptions {
  /** The path of a k3s registries.yaml. */
  registriesConfig?: string;
  /** Hosts, with their ports, that may use plain HTTP or an unverified certificate. */
  insecureRegistries?: string[];
  /** Read a registry that has mirrors through them alone. */
  disableDefaultEndpoint?: boolean;
  /** The only source of proxies, of the place of Docker's config.json and of credential helpers' environment. */
  env: NodeJS.ProcessEnv;
}

/** For bad input it throws an error, fit to show, that names the file and the field. */
export async function loadRegistrySettings(options: RegistryOptions): Promise<RegistrySettings> {
  const { registriesConfig, insecureRegistries = [], disableDefaultEndpoint = false, env } = options;
  const badHost = insecureRegistries.find((host) => !isRegistryHost(host));
  if (badHost !== undefined) {
    throw new Error(`--insecure-registry: ${JSON.stringify(badHost)} is not a HOST or HOST:PORT`);
  }
  return {
    ...(registriesConfig === undefined ? emptyRegistriesFile() : await readRegistriesFile(registriesConfig)),
    insecureHosts: new Set(insecureRegistries.map(canonicalHost)),
    disableDefaultEndpoint,
    proxies: readProxySettings(env),
    dockerConfig: await findDockerConfig(env),
  };
}

export function tlsFor(settings: RegistrySettings, host: string): TlsSettings | undefined {
  const name = canonicalHost(host);
  return settings.tls.get(name) ?? (settings.insecureHosts.has(name) ? UNVERIFIED : settings.tls.get("*"));
}

/** A mirror that is written with `http://` needs no flag besides. */
export function allowsPlainHttp(settings: RegistrySettings, url: URL): boolean {
  const names = [canonicalHost(url.host), ...(url.port ? [] : [`${url.host}:80`])];
  const roots = [...settings.mirrors.values()].flatMap((mirror) => mirror.roots);
  return (
    isLoopback(url.hostname) ||
    names.some((name) => settings.insecureHosts.has(name)) ||
    roots.some((root) => root.protocol === "http:" && root.host === url.host)
  );
}
