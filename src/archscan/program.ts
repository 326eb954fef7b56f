import { describeBinary, foreignBinary } from "../diagnosis/image/wrong-architecture.ts";
import type { Platform, ProgramFile } from "../model/image.ts";
import type { Program } from "../images/programs.ts";
import { isShell } from "../shell/invocation.ts";

/** Why these programs do not show that the container runs. A foreign one that it may not reach proves nothing either way. */
export function doubtAbout(programs: Program[], platform: Platform): string | undefined {
  if (programs.length === 0) return "neither it nor the container names a program";
  const leadsOn = programs.some(({ isWrapper }) => !isWrapper);
  return programs.map(({ chain, isWrapper }) => doubtAboutChain(chain, isWrapper && leadsOn, platform)).find(Boolean);
}

function doubtAboutChain(chain: ProgramFile[], isFollowed: boolean, platform: Platform): string | undefined {
  const [first] = chain;
  const last = chain.at(-1);
  if (!first || !last) return "the container's script starts a program that it does not name";
  const mounted = chain.find(({ format }) => format === "mounted");
  if (mounted) return `${mounted.path} comes from a volume, so the image does not show what it is built for`;
  const binary = foreignBinary(chain, platform);
  if (binary) return `${binary.path} in it is ${describeBinary(binary)}, which the container's script may start`;
  if (last.format === "missing") return `the container starts ${last.path}, which was not found in it`;
  if (last.format !== "elf") return `the container starts ${last.path}, which is not a Linux binary`;
  if (first.format === "script" && isShell(last.path) && !isFollowed)
    return `only the shell of the script ${first.path} was read, and not the programs that it starts`;
  return undefined;
}
