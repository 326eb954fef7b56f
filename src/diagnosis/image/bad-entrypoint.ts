import type { Confidence } from "../../api/finding.ts";
import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ProgramFile } from "../../model/image.ts";
import { excerpt } from "../../text/excerpt.ts";

/** Why a file cannot be started on any platform. */
export interface Defect {
  /** Which error the kernel gives for it. */
  error: "format" | "notFound";
  summary: string;
  advice: string;
}

export function badEntrypoint({ summary, advice }: Omit<Defect, "error">, confidence: Confidence): Diagnosis {
  return { cause: "BadEntrypoint", confidence, summary, advice, lasting: confidence === "Confirmed" };
}

export function defectOf(image: string, chain: ProgramFile[]): Defect | undefined {
  // What follows a mounted file is not what the container starts.
  if (chain.some((file) => file.format === "mounted")) return undefined;
  const file = chain.at(-1);
  const script = chain.at(-2);
  const where = `${excerpt(file?.path ?? "")} in ${image}`;
  switch (file?.format) {
    case "text":
      return {
        error: "format",
        summary: `${where} is a script with no #! line`,
        advice: "Make a line such as #!/bin/sh the script's first, or start it through its interpreter in the command.",
      };
    case "empty":
      return {
        error: "format",
        summary: `${where} is an empty file`,
        advice: "Rebuild the image: the step that should have written this file did not.",
      };
    case "other":
      return {
        error: "format",
        summary: `${where} is not a Linux program (${file.description})`,
        advice: "Rebuild the program for Linux.",
      };
    case "missing":
      return script ? missingInterpreter(image, script, file) : missingProgram(image, file);
    default:
      return undefined;
  }
}

function missingProgram(image: string, program: ProgramFile): Defect {
  return {
    error: "notFound",
    summary: `${image} has no ${excerpt(program.path)}`,
    advice: "Correct the container's command, or use an image that holds this program.",
  };
}

function missingInterpreter(image: string, script: ProgramFile, interpreter: ProgramFile): Defect {
  const where = `${excerpt(script.path)} in ${image}`;
  if (interpreter.path.endsWith("\r")) {
    return {
      error: "notFound",
      summary: `${where} has Windows line endings, so its #! line names no interpreter`,
      advice: "Convert the script to LF line endings and rebuild the image.",
    };
  }
  return {
    error: "notFound",
    summary: `${where} needs the interpreter ${excerpt(interpreter.path)}, which the image lacks`,
    advice: "Install the interpreter in the image, or change the script's #! line.",
  };
}
