import { certificateOf, readNamedFile } from "../kubeconfig/contents.ts";
import { type ClusterEntry, hasCertificate, type UserEntry } from "../kubeconfig/entries.ts";
import { authProviderLogin } from "./auth-provider.ts";
import type { CredentialSource } from "./credential.ts";
import { ExecPlugin } from "./exec-plugin.ts";

type Login = () => Promise<string | undefined>;

/** In client-go's order: whatever the user has in writing comes before a plugin. `env` is the plugin's. */
export function credentialsOf(user: UserEntry, cluster: ClusterEntry, env: NodeJS.ProcessEnv): CredentialSource {
  const login = loginOf(user);
  if (user.exec && !login && !hasCertificate(user)) return new ExecPlugin(user.exec, cluster, env);
  return { current: async () => ({ authorization: await login?.(), ...certificateOf(user) }) };
}

function loginOf({
  token,
  tokenFile,
  username,
  password = "",
  "auth-provider": provider,
}: UserEntry): Login | undefined {
  if (tokenFile) return tokenFileLogin(tokenFile, token);
  if (token) return async () => `Bearer ${token.trim()}`;
  if (username) return async () => `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
  return provider && authProviderLogin(provider);
}

/** While the file is missing or empty, as it may be in mid-rotation, the last token serves. */
function tokenFileLogin(path: string, initial: string | undefined): Login {
  let token = initial?.trim();
  return async () => {
    try {
      token = readNamedFile("tokenFile", path).toString().trim() || token;
    } catch (error) {
      if (!token) throw error;
    }
    if (!token) throw new Error(`the tokenFile ${path} is empty`);
    return `Bearer ${token}`;
  };
}
