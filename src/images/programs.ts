// Reads the files that a container of an image would start, for the proof and for arch-scan.
import type { ImageBuild, Launch, Platform, ProgramFile, RegistryFailure } from "../model/image.ts";
import { describeArchitecture } from "../registry/platform.ts";
import { isUnknown, type Started, startedBy } from "../shell/command-line.ts";
import { isEntrypointScript } from "../shell/wrappers.ts";

export interface Program extends Started {
  /** The file, then each interpreter that it needs. Empty where the command line does not name it. */
  chain: ProgramFile[];
}

export type Inspect = (launch: Launch) => Promise<ImageBuild | RegistryFailure>;

const MAX_FILES = 64;

/** A command replaces the entrypoint and drops the image's arguments; args replace only those. */
export function commandLineOf(build: ImageBuild, { command = [], args = [] }: Launch): string[] {
  if (command.length > 0) return [...command, ...args];
  return args.length > 0 ? [...build.entrypoint, ...args] : build.defaultCommand;
}

/** An entrypoint script was given a word that is no file, such as `agent` or `serve`. */
export function isSubcommand({ mayBeSubcommand, file, chain }: Program): boolean {
  return mayBeSubcommand && !file.includes("/") && chain[0]?.format === "missing";
}

/** A native shell or init wrapper says nothing of the programs that it goes on to start, so each of them is read. */
export async function readPrograms(
  inspect: Inspect,
  build: ImageBuild,
  launch: Launch,
): Promise<Program[] | RegistryFailure> {
  const [first, ...rest] = startedBy(commandLineOf(build, launch));
  if (!first) return [];
  const head = { ...first, chain: build.chain };
  const usual = startedBy(build.defaultCommand).slice(1);
  if (build.chain[0]?.format === "mounted") {
    // The image's own programs stand in for one from a volume, and the container can do without any of them.
    const standIns = await read(inspect, launch, usual);
    if ("trouble" in standIns) return standIns;
    const found = standIns.filter(({ chain }) => chain.at(-1)?.format === "elf");
    return [head, ...found.map((program) => ({ ...program, isMain: false }))];
  }

  const named = await read(inspect, launch, rest);
  if ("trouble" in named) return named;
  const programs = [head, ...named];
  const namesNone = programs.every((each) => each.isWrapper || isEntrypointScript(each.file) || isSubcommand(each));
  const hasOwnArgs = !launch.command?.length && Boolean(launch.args?.length);
  const handsOn = programs.some(({ file }) => isEntrypointScript(file));
  if (!namesNone || !hasOwnArgs || !handsOn || usual.every(({ isWrapper }) => isWrapper)) return programs;
  // An entrypoint script that is given only options or a subcommand hands them to the image's usual program.
  const behind = await read(inspect, launch, usual);
  return "trouble" in behind ? behind : [{ ...head, isWrapper: true }, ...behind];
}

async function read(inspect: Inspect, launch: Launch, started: Started[]): Promise<Program[] | RegistryFailure> {
  const files = new Set(started.map(({ file }) => file).filter((file) => !isUnknown({ file })));
  if (files.size > MAX_FILES) {
    return { trouble: "LimitReached", message: `the container's script starts more than ${MAX_FILES} programs` };
  }
  const chains = new Map<string, ProgramFile[]>();
  for (const namedFile of files) {
    const build = await inspect({ ...launch, namedFile });
    if ("trouble" in build) return build;
    chains.set(namedFile, build.namedChain);
  }
  return started.map((each) => ({ ...each, chain: chains.get(each.file) ?? [] }));
}

export type Binary = Extract<ProgramFile, { format: "elf" }>;

export function foreignBinary(chain: ProgramFile[], node: Platform): Binary | undefined {
  return chain.find((file): file is Binary => file.format === "elf" && file.architecture !== node.architecture);
}

/** "an x86-64 binary" */
export function describeBinary({ architecture }: Binary): string {
  const description = describeArchitecture(architecture);
  return `${/^[aeioux]/i.test(description) ? "an" : "a"} ${description} binary`;
}

const THIRTY_TWO_BIT_OF = new Map([
  ["arm64", "arm"],
  ["amd64", "386"],
]);

/** Most 64-bit processors run their 32-bit forerunner's programs, but not all. */
export function usuallyRuns(binary: Binary, node: Platform): boolean {
  return THIRTY_TWO_BIT_OF.get(node.architecture) === binary.architecture;
}
