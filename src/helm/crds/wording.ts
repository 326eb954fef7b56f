import type { ReleaseName } from "../../model/evidence.ts";

const MAX_NAME_LENGTH = 120;

/** For text that anyone may have written. */
export function clipped(text: string): string {
  const printable = text.replace(/\p{Cc}/gu, " ");
  return printable.length > MAX_NAME_LENGTH ? `${printable.slice(0, MAX_NAME_LENGTH)}…` : printable;
}

export function describeRelease({ namespace, name }: ReleaseName): string {
  return `Helm release ${clipped(namespace ? `${namespace}/${name}` : name)}`;
}

/** "CRD a", or "3 CRDs (a, b and 1 more)" with as many names as fit in `room` characters. */
export function describeCrds(names: string[], room = 160): string {
  if (names.length === 1) return `CRD ${clipped(names.join())}`;
  let used = 0;
  const shown = names.map(clipped).filter((name, index) => {
    used += name.length + 2;
    return index === 0 || used <= room;
  });
  const more = shown.length < names.length ? ` and ${names.length - shown.length} more` : "";
  return `${names.length} CRDs (${shown.join(", ")}${more})`;
}
