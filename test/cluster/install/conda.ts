import { run } from "../processes.ts";
import { checkHost, findConda } from "./host.ts";

export async function installCondaPackages(prefix: string, packages: string[]): Promise<void> {
  checkHost({ conda: true });
  const channel = ["--override-channels", "--channel", "conda-forge"];
  await run(findConda() as string, ["create", "--quiet", "--yes", "--prefix", prefix, ...channel, ...packages]);
}
