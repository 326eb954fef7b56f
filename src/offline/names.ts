// Pieces of patterns for the names and ages that kubectl prints.

/** Kubernetes makes up the ends of names from these characters, which spell no words. */
export const RANDOM = "[bcdfghjklmnpqrstvwxz2456789]";
export const LABEL = "[a-z0-9][a-z0-9-]{0,62}";
export const NAME = "[a-z0-9][a-z0-9.-]{0,252}";
export const AGE = String.raw`(?:(?:\d{1,5}[smhdy]){1,3}|<unknown>|<invalid>)`;

const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, y: 31_536_000 };

/** "3m21s" in milliseconds. */
export function ageOf(text: string): number {
  const parts = [...text.matchAll(/(\d{1,5})([smhdy])/g)];
  return parts.reduce((sum, [, count, unit = "s"]) => sum + 1000 * Number(count) * (SECONDS[unit] ?? 0), 0);
}

/** Names go into commands that people paste, and no API server has checked those in a file. */
export function shellSafe(name: string): string {
  return name.replace(/[^\w.:/@+-]/g, "_");
}
