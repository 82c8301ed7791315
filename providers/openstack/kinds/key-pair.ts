import { defineKind, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { listPages } from "../api/paging.ts";
import { openstackWords } from "../resource.ts";

interface KeyPair {
  readonly name: string;
  readonly fingerprint: string;
}

const KEY_PAIRS = { service: "compute", path: "/os-keypairs", key: "keypairs" } as const;

/** A Terraform state names one as `<name>/<fingerprint>`. */
async function listKeyPairs(client: Client): Promise<Resource<KeyPair>[]> {
  const { items } = await listPages<{ keypair: KeyPair }>(client, KEY_PAIRS, {});
  return items.map(({ keypair }) => ({
    kind: "key-pair",
    id: keypair.name,
    uid: keypair.fingerprint,
    aliases: [`${keypair.name}/${keypair.fingerprint}`],
    data: { region: client.endpoints.region },
    raw: keypair,
  }));
}

export const keyPair = defineKind<Client, KeyPair>({
  name: "key-pair",
  summary: "A Nova key pair; only by name, since it belongs to a user and not to a project",
  testedOn: "real",
  async read(refs, { client }) {
    const names = new Set(refs.map(({ id }) => id));
    return (await listKeyPairs(client)).filter(({ id }) => names.has(id));
  },
  named: async (names, { client }) => (names.some((name) => name.includes("/")) ? listKeyPairs(client) : []),
  goals: {
    deleted: {
      async act({ id }, { client }) {
        await client.request("compute", "DELETE", `${KEY_PAIRS.path}/${encodeURIComponent(id)}`);
      },
      native: ({ id }, scope) => openstackWords(scope, "keypair", "delete", "--", id),
      typicalMs: 100,
    },
  },
});
