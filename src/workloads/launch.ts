import type { Launch } from "../model/image.ts";
import type { Container } from "../model/objects.ts";

/** Values that refer to each other can double at every step. */
const MAX_EXPANSION = 1024 * 1024;

interface Expanded {
  command?: string[];
  args?: string[];
  /** A variable whose value comes from a Secret or a field is present, and undefined. */
  env: Map<string, string | undefined>;
}

/** The command line and the environment as the kubelet hands them over, as far as the pod's spec tells. */
export function expandVariables(container: Container): Expanded {
  const env = new Map<string, string | undefined>();
  let room = MAX_EXPANSION;
  const valueOf = (name: string): string | undefined => {
    const value = env.get(name);
    room -= value?.length ?? 0;
    return room < 0 ? undefined : value;
  };
  // The kubelet expands $(NAME) and reads $$ as $. A value from a Secret or a field stays as written.
  const expand = (text: string): string =>
    text.replace(/\$\$|\$\(([\w.-]+)\)/g, (whole, name?: string) => (name ? (valueOf(name) ?? whole) : "$"));
  // In order, since a value may refer to those before it.
  for (const { name, value = "", valueFrom } of container.env ?? [])
    env.set(name, valueFrom ? undefined : expand(value));
  return { command: container.command?.map(expand), args: container.args?.map(expand), env };
}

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
