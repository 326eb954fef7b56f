import { expect, test } from "vitest";
import { preinstalledCrds, templatedCrds } from "./chart-crds.ts";

const crd = (name: string, metadata = "", spec = "  versions:\n  - name: v1\n") =>
  `apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n${metadata}  name: ${name}\nspec:\n${spec}`;
const chart = (files: Record<string, string>) =>
  new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)]));
const found = (files: Record<string, string>) =>
  Object.fromEntries(templatedCrds(chart(files)).map(({ name, unconditional }) => [name, unconditional]));

test("a CRD is unconditional only outside every block", () => {
  const labels = "  {{- with .Values.labels }}\n  labels:\n    {{- toYaml . | nindent 4 }}\n  {{- end }}\n";
  const template = `${crd("a.x", labels)}{{- if .Values.more }}\n---\n${crd("b.x")}---\n${crd("c.x")}{{- end }}\n---\n${crd("d.x")}`;
  expect(found({ "templates/all.yaml": template })).toEqual({ "a.x": true, "b.x": false, "c.x": false, "d.x": true });
  expect(found({ "charts/sub/templates/a.yaml": crd("a.x") })).toEqual({ "a.x": false });
});

test("what Helm does not check, or does not name literally, is left out", () => {
  const files = {
    "crds/a.yaml": crd("a.x"),
    "charts/sub/crds/b.yaml": crd("b.x"),
    "templates/hook.yaml": crd("c.x", '  annotations:\n    "helm.sh/hook": pre-install\n'),
    "templates/_partial.yaml": crd("d.x"),
    "templates/NOTES.txt": crd("e.x"),
    "templates/named.yaml": crd("f.{{ .Values.group }}"),
    "templates/comment.yaml": `{{/* {{ old }}\n${crd("g.x")}*/}}`,
    "templates/config.yaml": "kind: ConfigMap\nmetadata:\n  name: h.x\ndata:\n  kind: CustomResourceDefinition\n",
  };
  expect(found(files)).toEqual({});
  expect(preinstalledCrds(chart(files))).toEqual(["a.x", "b.x"]);
});

test("versions are read past templating, unless it hides them", () => {
  const versioning = (spec: string) =>
    templatedCrds(chart({ "templates/a.yaml": crd("a.x", "", spec) }))[0]?.versioning();
  const conversion = "  {{- if .Values.hook }}\n  conversion:\n    strategy: {{ .Values.how }}\n  {{- end }}\n";
  expect(versioning(`${conversion}  versions:\n  - name: v2\n`)?.versions).toEqual([{ name: "v2" }]);
  expect(versioning('  versions:\n  {{- include "versions" . }}\n')).toBeUndefined();
});

test("a CRD may be written as JSON", () => {
  const json = (name: string, indent = 0, kind = "CustomResourceDefinition") => {
    const spec = { versions: [{ name: "v1" }], of: { kind: "CustomResourceDefinition" } };
    return JSON.stringify({ kind, metadata: { name, labels: { a: "{{ .Values.a }}" } }, spec }, null, indent);
  };
  const files = chart({
    "templates/a.json": json("a.x"),
    "templates/more.yaml": `# Two\n${json("b.x", 2)}\n---\n{{ if .Values.c }}${json("c.x")}{{ end }}`,
    "templates/other.json": json("d.x", 0, "Other"),
    "crds/e.json": json("e.x"),
  });
  expect(templatedCrds(files).map((each) => [each.name, each.unconditional, each.versioning()?.versions])).toEqual([
    ["a.x", true, [{ name: "v1" }]],
    ["b.x", true, [{ name: "v1" }]],
    ["c.x", false, [{ name: "v1" }]],
  ]);
  expect(preinstalledCrds(files)).toEqual(["e.x"]);
});
