import * as z from "zod";
import type { Context } from "./context.ts";
import { lastingError, RegistryError } from "./failure.ts";
import { parseLocation } from "./fetcher.ts";
import type { HttpResponse } from "../net/guarded-client.ts";
import { parseJson } from "./json.ts";
import { isTag } from "./reference.ts";
import type { Session } from "./session.ts";

/** The most that Amazon ECR and Distribution accept. */
const PAGE_SIZE = 1000;

const pageSchema = z.object({ tags: z.array(z.string()).nullable() });

/** All of them or a failure, because a part of the list would pass for the whole. */
export async function fetchTags(session: Session, { fetcher, limits }: Context): Promise<string[]> {
  const { repository, root } = session.endpoint;
  const tags = new Set<string>();
  let query: string | undefined = `?n=${PAGE_SIZE}`;
  for (let pages = 0; pages < limits.tagPages && tags.size <= limits.tags; pages++) {
    const response = await session.request({
      kind: "tags",
      method: "GET",
      path: `tags/list${query}`,
      subject: repository,
    });
    const page = parseJson(await fetcher.read(response), pageSchema);
    if (!page) throw new RegistryError("Unreadable", `${root.host} sent a malformed tag list for ${repository}`);
    for (const tag of page.tags?.filter(isTag) ?? []) tags.add(tag);
    query = nextPageQuery(response);
    if (query === undefined && tags.size <= limits.tags) return [...tags];
  }
  throw lastingError(
    "LimitReached",
    `${repository} has more than ${limits.tags} tags or ${limits.tagPages} pages of them`,
  );
}

/** Only the query is taken: a mirror passes on its upstream's links, and a link must not lead credentials away. */
function nextPageQuery({ headers, url }: HttpResponse): string | undefined {
  const links = String(headers.link ?? "").split("<");
  const next = links.find((link) => /;\s*rel="?next\b/i.test(link));
  return next === undefined ? undefined : parseLocation(next.split(">")[0], url).search;
}
