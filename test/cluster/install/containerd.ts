import { join } from "node:path";
import { messageOf, run } from "../processes.ts";
import type { Bundle } from "./cache.ts";
import { NotServed, unpackUnstablePackages } from "./debian.ts";

/** The dynamic loader's words for a program that was built against newer libraries than the host has. */
const NEEDS_NEWER_LIBRARY = /version `[^']+' not found|error while loading shared libraries: .*/;

export const CONTAINERD_2: Bundle = {
  name: "containerd2",
  packages: ["containerd"],
  async install(folder, packages) {
    await unpackUnstablePackages(folder, packages);
    await checkContainerd2(join(folder, "usr/bin"));
  },
};

/** Unstable's programs are built against unstable's libc, and move on to each new major version. */
export async function checkContainerd2(bin: string): Promise<void> {
  const versionOf = (program: string) =>
    run(join(bin, program), ["-v"]).catch((error: unknown) => {
      const reason = NEEDS_NEWER_LIBRARY.exec(messageOf(error))?.[0];
      throw reason ? new NotServed(`Debian unstable's ${program} does not run on this host: ${reason}`) : error;
    });
  const version = (await versionOf("containerd")).trim();
  if (!/ v?2\.\d+\./.test(version)) throw new NotServed(`Debian unstable serves another version: ${version}`);
  await versionOf("containerd-shim-runc-v2");
}
