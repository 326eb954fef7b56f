import type http from "node:http";
import type https from "node:https";
import { isIP } from "node:net";
import { checkServerIdentity } from "node:tls";
import { isDeepStrictEqual } from "node:util";
import { KubeConfig } from "@kubernetes/client-node";
import { bareHost } from "../net/addresses.ts";
import { createAgent } from "../net/http.ts";
import { proxyFor, readProxySettings } from "../net/proxy.ts";
import type { ClientConfig } from "./config.ts";
import { ApiError, messageOf, NO_CREDENTIALS } from "./errors.ts";
import { authorityOf } from "./kubeconfig.ts";

/** All that a request needs besides its URL. The agent carries the certificates and the proxy. */
export interface Connection {
  agent: http.Agent;
  headers: Record<string, string | string[]>;
  /** To be called after a 401, so that the next connection has other credentials. */
  discardCredential(): void;
}

type Certificates = Pick<https.AgentOptions, "ca" | "cert" | "key">;

/** An idle socket is closed before a load balancer is likely to drop it unseen, since a write on it would be lost. */
const POOL = { keepAlive: true, maxFreeSockets: 8, timeout: 20_000 };

/** Supplies current credentials and one shared agent, which it replaces when a certificate changes. */
export class Connector {
  /** The API server's URL, with its path prefix and no trailing slash. */
  readonly server: string;
  /** Whether a request that met a 401 is worth sending again. */
  readonly renewsCredentials: boolean;
  readonly #config: ClientConfig;
  readonly #proxy?: URL;
  #pool?: { certificates: Certificates; agent: http.Agent };
  #pending?: Promise<Connection>;

  constructor(config: ClientConfig) {
    this.#config = config;
    this.server = config.cluster.server;
    this.renewsCredentials = config.credentials.discard !== undefined;
    const proxyUrl = config.cluster["proxy-url"];
    this.#proxy = proxyUrl ? new URL(proxyUrl) : proxyFor(new URL(this.server), readProxySettings(process.env));
  }

  /** Calls that overlap share one answer, so that they make one agent. Rejects with an `ApiError`. */
  connection(): Promise<Connection> {
    this.#pending ??= this.#connect()
      .catch((cause: unknown) => {
        throw new ApiError(0, messageOf(cause), { reason: NO_CREDENTIALS, cause });
      })
      .finally(() => {
        this.#pending = undefined;
      });
    return this.#pending;
  }

  /** After network trouble, the idle sockets are likely to be dead too. */
  reset(): void {
    for (const socket of Object.values(this.#pool?.agent.freeSockets ?? {}).flat()) socket?.destroy();
  }

  close(): void {
    this.#pool?.agent.destroy();
  }

  async #connect(): Promise<Connection> {
    const { cluster, credentials, impersonation } = this.#config;
    const credential = await credentials.current();
    const { authorization, cert, key } = credential;
    const certificates = { ca: authorityOf(cluster), cert, key };
    if (!this.#pool || !isDeepStrictEqual(this.#pool.certificates, certificates)) {
      // Requests under way finish on the old agent, which keeps no socket afterwards.
      if (this.#pool) this.#pool.agent.maxFreeSockets = 0;
      this.reset();
      this.#pool = { certificates, agent: await this.#newAgent(certificates) };
    }
    return {
      agent: this.#pool.agent,
      headers: { "User-Agent": "podmend", ...impersonation, ...(authorization && { Authorization: authorization }) },
      discardCredential: () => credentials.discard?.(credential),
    };
  }

  async #newAgent(certificates: Certificates): Promise<http.Agent> {
    const { "tls-server-name": serverName, "insecure-skip-tls-verify": isInsecure } = this.#config.cluster;
    const url = new URL(this.server);
    const tls: https.AgentOptions = {
      ...certificates,
      rejectUnauthorized: !isInsecure,
      // SNI cannot carry an IP address.
      ...(serverName && !isIP(serverName) && { servername: serverName }),
      // Through a tunnel, Node would check a server that has only an IP address against the proxy's name.
      checkServerIdentity: (_, peer) => checkServerIdentity(serverName ?? bareHost(url.hostname), peer),
    };
    const proxy = this.#proxy?.protocol.startsWith("socks") ? await socksAgent(this.#proxy, this.server) : this.#proxy;
    return createAgent(url, { pool: POOL, tls, proxy });
  }
}

/** The client library brings one. Go leaves names to the proxy, which this agent does only for socks5h. */
async function socksAgent(proxy: URL, server: string): Promise<http.Agent> {
  const proxyUrl = proxy.href.replace(/^socks5:/, "socks5h:");
  const library = new KubeConfig();
  library.loadFromClusterAndUser({ name: "proxied", server, proxyUrl, skipTLSVerify: false }, { name: "anonymous" });
  const options: https.RequestOptions = {};
  await library.applyToHTTPSOptions(options);
  return options.agent as http.Agent;
}
