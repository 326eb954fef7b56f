// The metrics of a HorizontalPodAutoscaler, which a chart copies into whichever version of that API it uses.
import type { Value, Values } from "./tree.ts";

/** Each field of a resource metric in `autoscaling/v2beta1`, with its `target` in `autoscaling/v2`. */
const TARGETS = [
  { old: "targetAverageUtilization", type: "Utilization", field: "averageUtilization" },
  { old: "targetAverageValue", type: "AverageValue", field: "averageValue" },
];

/** Only resource metrics are converted. Any other must already be of the wanted version. */
function converted(
  metrics: Value,
  toV2: boolean,
  convert: (resource: Values) => [string, Value] | undefined,
): Value | undefined {
  if (!Array.isArray(metrics)) return metrics;
  const result = metrics.map((metric): Value | undefined => {
    if (!(metric instanceof Map)) return metric;
    const source = [...metric.values()].find((value) => value instanceof Map);
    // In v2beta1 an object metric has a `target` too, which names the object.
    if (!source || (source.has("target") && !source.has("metricName")) === toV2) return metric;
    const entry = source === metric.get("resource") ? convert(source) : undefined;
    return entry && new Map([...metric, ["resource", new Map([["name", source.get("name") ?? null], entry])]]);
  });
  return result.every((metric) => metric !== undefined) ? result : undefined;
}

export function toV2(metrics: Value): Value | undefined {
  return converted(metrics, true, (resource) => {
    const target = TARGETS.find(({ old }) => resource.has(old));
    if (!target) return undefined;
    const fields: [string, Value][] = [
      ["type", target.type],
      [target.field, resource.get(target.old) ?? null],
    ];
    return ["target", new Map(fields)];
  });
}

export function toV2beta1(metrics: Value): Value | undefined {
  return converted(metrics, false, (resource) => {
    const fields = resource.get("target");
    if (!(fields instanceof Map)) return undefined;
    const target = TARGETS.find(({ type }) => fields.get("type") === type);
    return target && [target.old, fields.get(target.field) ?? null];
  });
}
