import type { Launch } from "../model/image.ts";
import type { Container } from "../model/objects.ts";
import { expandVariables } from "./variables.ts";

export function launchOf(container: Container, namedFile?: string): Launch {
  const { command, args, env } = expandVariables(container);
  return {
    command,
    args,
    workingDir: container.workingDir,
    searchPath: env.get("PATH"),
    mountPaths: container.volumeMounts?.map(({ mountPath }) => mountPath),
    namedFile,
  };
}
