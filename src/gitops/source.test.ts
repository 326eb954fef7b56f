import { expect, it } from "vitest";
import { withoutCredentials } from "./source.ts";

it.each([
  ["https://example.com/a.git", "https://example.com/a.git"],
  ["https://bot:secret@example.com/a.git", "https://example.com/a.git"],
  ["https://secret@example.com/a.git", "https://example.com/a.git"],
  ["https://bot:se/c@r?et@example.com/a.git", "https://example.com/a.git"],
  ["https://example.com/a.git?token=secret#x", "https://example.com/a.git"],
  ["https://example.com/a.git?user=a@b&token=secret", "https://example.com/a.git"],
  ["https://secret@example.com/a.git?user=a@secret", "https://example.com/a.git"],
  ["ssh://git@example.com:22/a.git", "ssh://git@example.com:22/a.git"],
  ["git@example.com:shop/a.git", "git@example.com:shop/a.git"],
  ["bot:secret@example.com/charts", "example.com/charts"],
])("shows %s as %s", (url, expected) => expect(withoutCredentials(url)).toBe(expected));
