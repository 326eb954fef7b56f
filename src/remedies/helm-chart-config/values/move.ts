// Works out what the HelmChartConfig must hold, so that the packaged chart gets what the user's chart got.
import { isDeepStrictEqual } from "node:util";
import type { ChartFiles } from "../../../helm/chart-archive.ts";
import type { HelmChartConfig } from "../../../helm/helm-charts.ts";
import type { KubeReader } from "../../../kube/access.ts";
import type { JsonObject, Secret } from "../../../model/objects.ts";
import { Refused } from "../../../model/refused.ts";
import type { ChartValues, HelmChart } from "../../../workloads/kinds/helm-chart.ts";
import type { PackagedChart } from "../packaged-chart.ts";
import { exactVersion } from "../versions.ts";
import { shortList } from "../words.ts";
import { chartKeysOf, unreadKeys } from "./chart-keys.ts";
import { isUnder, leavesOf } from "./leaves.ts";
import { withSet } from "./set.ts";
import { formerDefaults, translate } from "./translate.ts";
import { keyName, merged, type Values } from "./tree.ts";
import { readValues, writeValues } from "./yaml.ts";

export interface MoveRequest {
  kube: KubeReader;
  chart: HelmChart;
  config?: HelmChartConfig;
  packaged: PackagedChart;
  version: string;
  /** Of the packaged chart. */
  files: ChartFiles;
  configHoldsSecrets: boolean;
}

export interface KeyReport {
  translated: string[];
  dropped: string[];
  /** Copied, although the packaged chart seems to ignore them. */
  unread: string[];
  /** Set by podmend, to the defaults of the user's version of the chart. */
  pinned: string[];
}

export interface Move {
  /** Fields of the HelmChartConfig's spec. Null removes one. */
  fields: JsonObject;
  report: KeyReport;
  /** With these values the chart makes custom resources. */
  makesObjects: boolean;
}

function inlineLayers({ valuesContent, values }: ChartValues, kind: string): Values[] {
  return [
    readValues(valuesContent ?? "", `spec.valuesContent of the ${kind}`),
    readValues(JSON.stringify(values ?? {}), `spec.values of the ${kind}`),
  ];
}

/** A Secret stays as it is, so it must already suit the packaged chart. */
async function secretLayers(request: MoveRequest, { valuesSecrets = [] }: ChartValues): Promise<Values[]> {
  const { kube, chart, packaged, version } = request;
  const layers: Values[] = [];
  for (const { name, keys = [], ignoreUpdates } of valuesSecrets) {
    const secret = await kube.get<Secret>({
      apiVersion: "v1",
      kind: "Secret",
      namespace: chart.metadata.namespace,
      name,
    });
    for (const key of keys) {
      const source = `key ${key} of Secret ${name}`;
      const data = secret?.data && Object.hasOwn(secret.data, key) ? secret.data[key] : undefined;
      // With ignoreUpdates, k3s takes the Secret to be optional.
      if (data === undefined && !ignoreUpdates) throw new Refused("ValuesSecrets", `There is no ${source}.`);
      const layer = readValues(Buffer.from(data ?? "", "base64").toString(), source);
      const { translated, dropped } = translate(layer, packaged, version);
      const unfit = [...new Set(translated.map(({ from }) => from)), ...dropped];
      if (unfit.length > 0) {
        const why = `The ${source} sets ${shortList(unfit, 200)}, which the packaged chart cannot take as it is, and podmend does not edit Secrets.`;
        throw new Refused("ValuesSecrets", why);
      }
      layers.push(layer);
    }
  }
  return layers;
}

function commentOn({ translated, dropped, unread, pinned }: KeyReport, version: string): string[] {
  const section = (title: string, keys: string[]): string[] =>
    keys.length > 0 ? [title, ...keys.map((key) => `  ${key}`)] : [];
  return [
    `podmend moved the HelmChart's values here, for version ${version} of the packaged chart.`,
    ...section("Translated:", translated),
    ...section("Dropped:", dropped),
    ...section("Copied, but that version seems to ignore them:", unread),
    ...section("Set to the defaults of the former chart:", pinned),
  ];
}

export async function moveValues(request: MoveRequest): Promise<Move> {
  const { packaged, version } = request;
  const [own, config] = [request.chart.spec ?? {}, request.config?.spec ?? {}];
  const references = own.valuesSecrets ?? [];
  if (references.length > 0 && !request.configHoldsSecrets) {
    throw new Refused(
      "ValuesSecrets",
      "A HelmChartConfig of this k3s has no spec.valuesSecrets to move the HelmChart's to.",
    );
  }
  const [ownInline, configInline] = [inlineLayers(own, "HelmChart"), inlineLayers(config, "HelmChartConfig")];
  const [ownSecret, configSecret] = [await secretLayers(request, own), await secretLayers(request, config)];

  const effective = withSet(merged(...ownInline, ...ownSecret, ...configInline, ...configSecret), own.set);
  const inline = translate(inlineValuesOf(request.chart, request.config), packaged, version);
  // In the HelmChartConfig every Secret beats every inline value, which was not so before.
  const afterwards = merged(inline.values, ...ownSecret, ...configSecret);
  if (!isDeepStrictEqual(afterwards, translate(effective, packaged, version).values)) {
    const why =
      "A Secret in spec.valuesSecrets sets a key that spec.set or the HelmChartConfig overrides, and would win after the move; set that key in one place.";
    throw new Refused("ValuesSecrets", why);
  }

  const writtenFor = exactVersion(own.version);
  const pinned: Values = writtenFor ? formerDefaults(afterwards, packaged, writtenFor, version) : new Map();
  const chartKeys = chartKeysOf(request.files);
  const report = {
    translated: inline.translated.map(({ from, to }) => (from === to ? from : `${from} to ${to}`)),
    dropped: inline.dropped,
    unread: unreadKeys(afterwards, chartKeys),
    pinned: leavesOf(pinned).map(({ path }) => keyName(path)),
  };
  const fields: JsonObject = {
    valuesContent: writeValues(merged(pinned, inline.values), commentOn(report, version)),
    values: null,
    ...(references.length > 0 && { valuesSecrets: [...references, ...(config.valuesSecrets ?? [])] }),
  };
  const makesObjects = leavesOf(merged(chartKeys.defaults, afterwards)).some(
    ({ path, value }) => value && !(value instanceof Map) && packaged.objectKeys.some((key) => isUnder(path, key)),
  );
  return { fields, report, makesObjects };
}

/** All but those in Secrets. */
export function inlineValuesOf({ spec = {} }: HelmChart, config: HelmChartConfig | undefined): Values {
  const layers = [...inlineLayers(spec, "HelmChart"), ...inlineLayers(config?.spec ?? {}, "HelmChartConfig")];
  return withSet(merged(...layers), spec.set);
}
