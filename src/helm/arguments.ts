// The arguments of `helm install` and `helm upgrade`, in Helm 3 and Helm 4.
import { UNKNOWN, UNKNOWN_WORDS } from "../shell/script.ts";

export const names = (list: string): Set<string> => new Set(list.trim().split(/\s+/));

const WITH_VALUE = names(`
  burst-limit ca-file cert-file color colour content-cache description history-max key-file keyring kube-apiserver
  kube-as-group kube-as-user kube-ca-file kube-context kube-tls-server-name kube-token kubeconfig labels name-template
  namespace output password post-renderer post-renderer-args qps registry-config repo repository-cache
  repository-config set set-file set-json set-literal set-string timeout username values version`);
const SWITCHES = names(`
  atomic cleanup-on-fail create-namespace debug dependency-update devel disable-openapi-validation dry-run enable-dns
  force force-conflicts force-replace generate-name hide-notes hide-secret insecure-skip-tls-verify install
  kube-insecure-skip-tls-verify no-hooks pass-credentials plain-http render-subchart-notes replace
  reset-then-reuse-values reset-values reuse-values rollback-on-failure server-side skip-crds skip-schema-validation
  take-ownership verify wait wait-for-jobs`);
const SHORT_FLAGS: Record<string, string | undefined> = {
  f: "values",
  g: "generate-name",
  i: "install",
  l: "labels",
  n: "namespace",
  o: "output",
};

export interface Arguments {
  /** The subcommand comes first. A flag that is not known stands here as `UNKNOWN`, since it may take a value. */
  operands: string[];
  /** By long name. The last value wins, as in Helm, and that of a bare switch is "true". */
  flags: Map<string, string>;
  /** Some argument is not known, and could be any flag. */
  open: boolean;
}

function flagOf(word: string): { name: string; value?: string } {
  const [, long, longValue] = /^--([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
  if (long !== undefined) return { name: long, value: longValue };
  const name = SHORT_FLAGS[word.charAt(1)] ?? UNKNOWN;
  const rest = word.slice(2);
  if (rest === "") return { name };
  if (rest.startsWith("=")) return { name, value: rest.slice(1) };
  return WITH_VALUE.has(name) ? { name, value: rest } : { name: UNKNOWN };
}

export function parseArguments(words: string[]): Arguments {
  const operands: string[] = [];
  const flags = new Map<string, string>();
  for (let index = 0; index < words.length; index++) {
    const word = words[index] ?? "";
    if (!word.startsWith("-")) {
      operands.push(word);
      continue;
    }
    const { name, value } = flagOf(word);
    // Helm 4's upgrade wants a value after --server-side, and its install does not.
    const takesNext = WITH_VALUE.has(name) || (name === "server-side" && operands[0] === "upgrade");
    if (takesNext) flags.set(name, value ?? words[++index] ?? UNKNOWN);
    else if (SWITCHES.has(name)) flags.set(name, value ?? "true");
    else operands.push(UNKNOWN);
  }
  const open = words.some((word) => word.includes(UNKNOWN_WORDS)) || operands.some((word) => word.startsWith(UNKNOWN));
  return { operands, flags, open };
}

export function isOn({ flags }: Arguments, flag: string): boolean {
  return !/^(?:false|f|0|none)$/i.test(flags.get(flag) ?? "false");
}
