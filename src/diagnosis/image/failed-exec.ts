import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import type { ImageBuild, Platform, ProgramFile } from "../../model/image.ts";
import { formatPlatform } from "../../registry/platform.ts";
import { startError } from "../container-status.ts";
import { namesIn } from "../names.ts";
import { quoteAround } from "../startup/wording.ts";
import { unknown } from "../unknown.ts";
import { badEntrypoint, defectOf } from "./bad-entrypoint.ts";
import { pullAgain } from "./corrupt-image.ts";
import { type ExecError, findExecError, isAboutFormat } from "./exec-errors.ts";
import { suspicion } from "./exec-suspicion.ts";
import { lookUpImage } from "./lookup.ts";
import {
  type Binary,
  describeMismatch,
  describeOffer,
  foreignBinary,
  usuallyRuns,
  wrongArchitecture,
} from "./wrong-architecture.ts";

const KERNEL_ERROR = /exec format error|no such file|not found/i;

/** A container that shows an exec error. The error is the hint, and the image's files are the proof. */
export function failedExec(evidence: ContainerEvidence): Diagnosis | undefined {
  const error = findExecError(evidence);
  if (!error) return undefined;
  const diagnosis = explain(evidence, error);
  return diagnosis && { ...diagnosis, evidence: [quoteAround(error.line, KERNEL_ERROR.exec(error.line))] };
}

function explain(evidence: ContainerEvidence, error: ExecError): Diagnosis | undefined {
  const lookup = lookUpImage(evidence, error.namedFile);
  if ("gap" in lookup) return { ...suspicion(evidence, error), ...lookup.gap };

  const { image } = evidence.container;
  const { facts, node } = lookup;
  if (!facts.build) {
    // The node ran something that this index would not give it, so there is no program to read.
    return {
      ...wrongArchitecture(evidence, "Likely", describeOffer(image, facts, node)),
      notProved: { message: "the registry does not hold the build that the node ran" },
    };
  }

  const chain = failedChain(facts.build, error);
  const binary = culprit(chain, error, node);
  if (binary) {
    return {
      ...wrongArchitecture(evidence, "Confirmed", describeMismatch(image, facts.build, binary, node)),
      ...(error.namedFile && { namedFile: error.namedFile }),
    };
  }
  const defect = defectOf(image, chain);
  const explainsError = defect?.error === (isAboutFormat(error) ? "format" : "notFound");
  if (defect && explainsError) return badEntrypoint(defect, "Confirmed");
  return unexplained(evidence, error, chain, node);
}

/** A process that names a file is running, be it under emulation, so only the file that it names is in question. */
function failedChain({ chain, namedChain }: ImageBuild, { kind, namedFile }: ExecError): ProgramFile[] {
  if (namedFile === undefined) return chain;
  if (namedChain.length > 0) return namedChain;
  return kind === "format" || chain[0]?.path === namedFile ? chain : [];
}

/** The foreign binary that explains the error. One that does not may be running well under emulation. */
function culprit(chain: ProgramFile[], { kind, namedFile }: ExecError, node: Platform): Binary | undefined {
  if (kind === "format") return foreignBinary(chain, node);
  if (kind === "absent" && chain[0]?.format === "mounted") return undefined;
  const binary = foreignBinary(namedFile === undefined ? chain : chain.slice(0, 1), node);
  return binary && !usuallyRuns(binary, node) ? binary : undefined;
}

function unexplained(
  evidence: ContainerEvidence,
  error: ExecError,
  chain: ProgramFile[],
  node: Platform,
): Diagnosis | undefined {
  const { name, image } = evidence.container;
  const mounted = chain.find((file) => file.format === "mounted");
  if (mounted) {
    return badEntrypoint(
      {
        summary: `container ${name} cannot start ${mounted.path}, which comes from a volume`,
        advice: `Check that the volume holds this file, and that it is a script with a #! line or a program for ${formatPlatform(node)} whose libraries the image has.`,
      },
      "Likely",
    );
  }
  const program = chain[0];
  const fits = chain.at(-1)?.format === "elf" && !foreignBinary(chain, node);
  if (!program || !fits) return undefined;
  const fit = `the registry shows that ${program.path} in ${image} fits ${formatPlatform(node)}`;
  // A log can say anything, so only the runtime's own refusal points at the node.
  if (startError(evidence) && error.kind !== "notFound") {
    return {
      cause: "CorruptImageOnNode",
      confidence: "Likely",
      lasting: false,
      summary: `the node cannot start its copy of the program, but ${fit}`,
      advice: pullAgain(namesIn(evidence)),
    };
  }
  if (isAboutFormat(error)) {
    return {
      ...unknown(evidence),
      summary: `container ${name} reports an exec format error, but ${fit}`,
      advice:
        "The error may be about another file that the program runs or downloads. Otherwise the node's copy of the image may be damaged: remove it with crictl rmi.",
    };
  }
  return {
    ...unknown(evidence),
    ...(error.kind === "notFound" && { cause: "LibcMismatch", confidence: "Likely" }),
    summary: `container ${name} reports a missing file at exec, but ${fit}`,
    advice: "The program may need a dynamic loader that the image lacks, as a glibc program does on Alpine.",
  };
}
