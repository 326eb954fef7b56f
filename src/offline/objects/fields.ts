// Saved objects are edited, cut and redacted by hand, so a field of the wrong shape is dropped and the rest is kept.
import * as z from "zod";
import type { Labels } from "../../model/objects.ts";
import { sanitizeLines } from "../../text/sanitize.ts";
import { shellSafe } from "../names.ts";

const MAX_MESSAGE_LENGTH = 16_384;

export function maybe<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.optional().catch(undefined);
}

export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[] | undefined> {
  return maybe(z.array(maybe(item)).transform((items) => items.filter((each) => each !== undefined)));
}

/** YAML reads an unquoted `8080` or `true` as something other than text. */
export const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
export const word = scalar.transform((value) => value.slice(0, 512).replace(/[\p{Cc}\p{Cf}]/gu, ""));
export const identifier = word.transform(shellSafe);
export const name = identifier.refine((value) => value !== "");
export const text = maybe(word);
export const flag = maybe(z.boolean());
export const integer = maybe(
  z.union([
    z.int(),
    z
      .string()
      .regex(/^-?\d{1,10}$/)
      .transform(Number),
  ]),
);

export function maskMessage(value: string): string {
  return sanitizeLines(value.slice(0, MAX_MESSAGE_LENGTH)).join("\n");
}

export const message = maybe(z.string().transform(maskMessage));

export const labels = maybe(
  z.record(z.string(), maybe(identifier)).transform((all): Labels => {
    return Object.fromEntries(
      Object.entries(all).flatMap(([key, value]) => (value === undefined ? [] : [[shellSafe(key), value]])),
    );
  }),
);

export const metadata = z.object({
  name,
  namespace: maybe(identifier),
  uid: text,
  creationTimestamp: text,
  deletionTimestamp: text,
  labels,
  ownerReferences: listOf(
    z.object({ apiVersion: word.catch(""), kind: name, name, uid: word.catch(""), controller: flag }),
  ),
});

export const conditions = listOf(
  z.object({
    type: name,
    status: word,
    reason: text,
    message,
    lastTransitionTime: text,
    lastHeartbeatTime: text,
  }),
);

export const kubeObject = z.object({ apiVersion: word.catch("v1"), kind: name, metadata });
