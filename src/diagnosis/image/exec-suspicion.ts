import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { namesIn } from "../names.ts";
import { badEntrypoint } from "./bad-entrypoint.ts";
import { type ExecError, isAboutFormat } from "./exec-errors.ts";
import { wrongArchitecture } from "./wrong-architecture.ts";

const FOREIGN_LOADER = /qemu.{0,40}could not open '\/lib/i;
const MISSING_LOADER = /missing dynamic library/;
const SCRIPT = /\.(?:sh|bash|py|pl|rb)\b|entrypoint/;
const QUOTED_PROGRAM = /exec: \\{0,3}"([\w./+@~ -]{1,200})\\{0,3}"|\bexec (\/[\w./+@~-]{1,200}):|`([\w./+@~-]{1,200})`/;
const NAMED_FOR_X86 = /(?:^|[/:_.-])(?:amd64|x86[_-]64)(?:$|[/:_.-])/;
const NAMED_FOR_ARM = /(?:^|[/:_.-])(?:arm(?:64|32|hf)?(?:v\d)?|aarch64|rpi|raspbian)(?:$|[/:_.-])/;

function isNamedForOtherPlatform({ container, node }: ContainerEvidence): boolean {
  if (node.state !== "present") return false;
  return (node.value.platform.architecture.startsWith("arm") ? NAMED_FOR_X86 : NAMED_FOR_ARM).test(container.image);
}

/** What an exec error suggests while the image's files are not known. */
export function suspicion(evidence: ContainerEvidence, error: ExecError): Diagnosis {
  const { image, place } = namesIn(evidence);
  const { kind, line, namedFile } = error;
  if (isAboutFormat(error)) {
    const summary = `${image} cannot start ${namedFile ?? "its program"}: the node does not run its format`;
    return wrongArchitecture(evidence, "Likely", summary);
  }
  const program = namedFile ?? QUOTED_PROGRAM.exec(line)?.slice(1).find(Boolean) ?? "its program";
  if (kind === "absent") {
    return badEntrypoint(
      {
        summary: `${image} does not hold ${program}`,
        advice: `Correct the command of ${place}, or use an image that holds this program. Its first item is the program alone, and each argument is an item of its own.`,
      },
      "Likely",
    );
  }
  if (FOREIGN_LOADER.test(line) || isNamedForOtherPlatform(evidence)) {
    const summary = `${image} cannot start ${program}: it seems to need another architecture's dynamic loader`;
    return wrongArchitecture(evidence, "Likely", summary);
  }
  if (MISSING_LOADER.test(line) && !SCRIPT.test(program)) {
    return {
      cause: "LibcMismatch",
      confidence: "Possible",
      lasting: false,
      summary: `${image} holds ${program}, but not the dynamic loader that it needs`,
      advice: `Link the program statically (CGO_ENABLED=0 for Go), or base ${image} on the system that it was built on.`,
    };
  }
  return badEntrypoint(
    {
      summary: `${image} cannot start ${program}: the file, its interpreter or its dynamic loader is missing`,
      advice: `Check the command of ${place}, the script's #! line and line endings, and that the image is built for the node.`,
    },
    "Possible",
  );
}
