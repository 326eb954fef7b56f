// What the API server drops from a stored object whose schema no longer declares it.
import type { Schema } from "./crd.ts";

const ALWAYS_KEPT = ["apiVersion", "kind", "metadata"];

/** `kept` for a field that stays whatever it holds, and undefined for one that is pruned. */
function schemaOfField(schema: Schema, key: string): Schema | "kept" | undefined {
  if (schema["x-kubernetes-embedded-resource"] && ALWAYS_KEPT.includes(key)) return "kept";
  if (schema.properties && Object.hasOwn(schema.properties, key)) return schema.properties[key] ?? {};
  return schemaOfOtherFields(schema);
}

function schemaOfOtherFields(schema: Schema): Schema | "kept" | undefined {
  const { additionalProperties } = schema;
  if (additionalProperties) return additionalProperties === true ? {} : additionalProperties;
  return schema["x-kubernetes-preserve-unknown-fields"] ? "kept" : undefined;
}

function schemaOfItems(schema: Schema): Schema {
  const items = schema.items ?? {};
  return schema["x-kubernetes-preserve-unknown-fields"]
    ? { ...items, "x-kubernetes-preserve-unknown-fields": true }
    : items;
}

function* prunedIn(value: unknown, schema: Schema, path: string): Generator<string> {
  if (Array.isArray(value)) {
    for (const item of value) yield* prunedIn(item, schemaOfItems(schema), `${path}[]`);
  } else if (typeof value === "object" && value !== null) {
    for (const [key, field] of Object.entries(value)) {
      const inner = schemaOfField(schema, key);
      if (inner === undefined) yield `${path}.${key}`;
      else if (inner !== "kept") yield* prunedIn(field, inner, `${path}.${key}`);
    }
  }
}

const ANYTHING: Schema = { "x-kubernetes-preserve-unknown-fields": true };

function* droppedIn(old: Schema, next: Schema, path: string): Generator<string> {
  if (old.items || next.items) yield* droppedIn(schemaOfItems(old), schemaOfItems(next), `${path}[]`);
  if (old.items) return;
  const keys = new Set([...Object.keys(old.properties ?? {}), ...Object.keys(next.properties ?? {})]);
  const pairs = [...keys].map((key) => ({ key, before: schemaOfField(old, key), after: schemaOfField(next, key) }));
  pairs.push({ key: "*", before: schemaOfOtherFields(old), after: schemaOfOtherFields(next) });
  for (const { key, before, after } of pairs) {
    if (before === undefined || after === "kept") continue;
    if (after === undefined) yield `${path}.${key}`;
    else yield* droppedIn(before === "kept" ? ANYTHING : before, after, `${path}.${key}`);
  }
}

function asRoot(schema: Schema): Schema {
  return { ...schema, "x-kubernetes-embedded-resource": true };
}

/** The first field of the object that the schema would prune, such as `spec.routes[].priority`. */
export function prunedField(object: unknown, schema: Schema): string | undefined {
  const [first] = prunedIn(object, asRoot(schema), "");
  return first?.slice(1);
}

/** The first field that the old schema lets an object have, and the next one would prune. */
export function droppedField(old: Schema, next: Schema): string | undefined {
  const [first] = droppedIn(asRoot(old), asRoot(next), "");
  return first?.slice(1);
}
