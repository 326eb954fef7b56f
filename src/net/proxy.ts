import { isIP } from "node:net";
import { bareHost, inSubnet, isLoopback } from "./addresses.ts";

export interface ProxySettings {
  http?: URL;
  https?: URL;
  /** The entries of NO_PROXY. */
  exceptions: string[];
}

/** Follows Go's rules, since the same variables configure kubectl and the nodes' containerd. */
export function readProxySettings(env: NodeJS.ProcessEnv): ProxySettings {
  return {
    http: readProxy(env, "HTTP_PROXY"),
    https: readProxy(env, "HTTPS_PROXY"),
    exceptions: (env.NO_PROXY || env.no_proxy || "")
      .toLowerCase()
      .split(/[,\s]+/)
      .filter(Boolean),
  };
}

export function proxyFor(url: URL, settings: ProxySettings): URL | undefined {
  if (isLoopback(url.hostname) || settings.exceptions.some((entry) => exempts(entry, url))) return undefined;
  return url.protocol === "https:" ? settings.https : settings.http;
}

function readProxy(env: NodeJS.ProcessEnv, name: string): URL | undefined {
  const value = env[name] || env[name.toLowerCase()];
  if (!value) return undefined;
  const text = value.includes("://") ? value : `http://${value}`;
  // The value is left out of the message because it may hold a password.
  if (!/^https?:/i.test(text) || !URL.canParse(text)) throw new Error(`${name} is not an http:// or https:// URL`);
  return new URL(text);
}

function exempts(entry: string, url: URL): boolean {
  const host = bareHost(url.hostname);
  if (entry === "*") return true;
  if (entry.includes("/")) return inSubnet(host, entry);

  const [, name = entry, port] = isIP(entry) ? [] : (/^(.+):(\d+)$/.exec(entry) ?? []);
  if (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false;
  const domain = bareHost(name).replace(/^\*\./, ".");
  if (isIP(host)) return host === domain;
  return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}
