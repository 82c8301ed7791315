import type { Tags } from "../../src/model/index.ts";
import { inProject, type Look } from "./api/readers.ts";
import * as records from "./api/records.ts";
import { imageResource, projectImages } from "./kinds/image.ts";
import { tagsOf } from "./tags.ts";

const TAGGED: Readonly<Record<string, records.Collection<records.CloudRecord>>> = {
  server: records.SERVERS,
  port: records.PORTS,
  trunk: records.TRUNKS,
  "floating-ip": records.FLOATING_IPS,
  volume: records.VOLUMES,
  snapshot: records.SNAPSHOTS,
  backup: records.BACKUPS,
  network: records.NETWORKS,
  subnet: records.SUBNETS,
  router: records.ROUTERS,
  "security-group": records.SECURITY_GROUPS,
  "load-balancer": records.BALANCERS,
};

async function tagsOfKind(kind: string, look: Look): Promise<Tags[]> {
  if (kind === "image") return (await projectImages(look)).map((record) => imageResource(record, look).tags ?? {});
  const collection = TAGGED[kind];
  return collection ? (await inProject(look, collection)).map(tagsOf) : [];
}

/** No service can list its tags or ignore their case, so this reads the project. What cannot be listed is skipped. */
export async function tagsInUse(keys: readonly string[], kinds: readonly string[], look: Look): Promise<Tags[]> {
  const wanted = new Set(keys.map((key) => key.toLowerCase()));
  const lists = await Promise.allSettled(kinds.map((kind) => tagsOfKind(kind, look)));
  return lists
    .flatMap((list) => (list.status === "fulfilled" ? list.value : []))
    .filter((tags) => Object.keys(tags).some((key) => wanted.has(key.toLowerCase())));
}
