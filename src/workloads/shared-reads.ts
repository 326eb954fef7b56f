import { LRUCache } from "lru-cache";
import type { KubeReader } from "../kube/access.ts";
import { refKey } from "../kube/refs.ts";
import type { KubeObject, Node, ObjectRef } from "../model/objects.ts";
import { trimNode } from "./nodes.ts";

const SHARED_FOR_MS = 1000;

/** Lets a burst of failing pods share the reads that they all need. Nothing is kept for more than a moment. */
export class SharedReads {
  private readonly reads = new LRUCache<string, Promise<unknown>>({ max: 200, ttl: SHARED_FOR_MS, ttlAutopurge: true });

  constructor(private readonly kube: KubeReader) {}

  get<T extends KubeObject>(ref: ObjectRef): Promise<T | undefined> {
    return this.share(`${refKey(ref)} ${ref.uid}`, () => this.kube.get<T>(ref));
  }

  nodes(): Promise<Node[]> {
    return this.share("nodes", async () => {
      const nodes: Node[] = [];
      for await (const node of this.kube.list<Node>({ apiVersion: "v1", kind: "Node" })) nodes.push(trimNode(node));
      return nodes;
    });
  }

  private share<T>(key: string, read: () => Promise<T>): Promise<T> {
    const known = this.reads.get(key) as Promise<T> | undefined;
    if (known) return known;
    const reading = read();
    this.reads.set(key, reading);
    return reading;
  }
}
