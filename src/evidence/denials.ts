import type { KubeReader } from "../kube/access.ts";
import { isStatus } from "../kube/errors.ts";

/** The same reader, which also adds each refusal to `denials`, so that none is lost where a caller makes do without. */
export function notingDenials(kube: KubeReader, denials: Set<string>): KubeReader {
  const note = (error: unknown): never => {
    if (isStatus(error, 403)) denials.add(error.message);
    throw error;
  };
  return {
    get: (ref) => kube.get<never>(ref).catch(note),
    async *list(collection, options) {
      try {
        yield* kube.list<never>(collection, options);
      } catch (error) {
        note(error);
      }
    },
    readLog: (request) => kube.readLog(request).catch(note),
    canI: (request) => kube.canI(request),
    canServiceAccount: (account, request) => kube.canServiceAccount(account, request).catch(note),
    // Only k3s serves files, and any other API server forbids them.
    readFile: (path, method) => kube.readFile(path, method),
  };
}
