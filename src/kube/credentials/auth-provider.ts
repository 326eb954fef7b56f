import { KubeConfig } from "@kubernetes/client-node";
import type { UserEntry } from "../kubeconfig/entries.ts";

/** The forerunner of credential plugins, which the client library implements. */
export function authProviderLogin({ name, config }: NonNullable<UserEntry["auth-provider"]>): () => Promise<string> {
  // An issuer may take a refresh token only once, so using it without saving the next would log kubectl out.
  const authProvider = { name, config: { ...config, "refresh-token": undefined } };
  const library = new KubeConfig();
  library.loadFromOptions({
    clusters: [],
    users: [{ name: "user", authProvider }],
    contexts: [{ name: "context", user: "user" }],
    currentContext: "context",
  });
  return async () => {
    const options: { headers?: Record<string, string> } = {};
    await library.applyToHTTPSOptions(options);
    const authorization = options.headers?.Authorization;
    if (authorization) return authorization.trim();
    throw new Error(`the auth-provider ${name} has no current token: run any kubectl command to renew it`);
  };
}
