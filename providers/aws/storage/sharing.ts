// What other accounts do with an image or a snapshot cannot be seen from here, so a shared one goes only when named.
import { type Fact, type Finding, hasClass, printable, type Resource } from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";
import type { Action } from "../api/service.ts";
import { unchecked } from "../declaring/leaving.ts";

const MOST_SHOWN = 10;

export interface Sharing<Raw> {
  /** The call that `holders` makes. */
  readonly action: Action;
  /** Ends the sentence "it is shared with them, who may ...". */
  readonly use: string;
  /** Undefined stands for everyone. */
  holders(resource: Resource<Raw>, context: AwsContext): Promise<(string | undefined)[]>;
}

async function factsOf<Raw>(resource: Resource<Raw>, sharing: Sharing<Raw>, context: AwsContext): Promise<Fact[]> {
  const address = context.address(resource.kind, resource.id);
  try {
    const others = (await sharing.holders(resource, context)).map((holder) => holder ?? "everyone");
    if (others.length === 0) return [];
    const reason = printable(`it is shared with ${others.slice(0, MOST_SHOWN).join(", ")}, who may ${sharing.use}`);
    const remedy = `Name ${address} as a target to delete it anyway, or pass --keep for it.`;
    return [
      { type: "blocks", address, code: "shared", reason, remedy, unlessNamed: true, leaves: true },
      { type: "warns", address, code: "shared", message: `Other accounts lose this ${resource.kind}: ${reason}.` },
    ];
  } catch (error) {
    if (hasClass(error, "gone")) return [];
    if (!hasClass(error, "forbidden")) throw error;
    return [
      unchecked(address, `it may be shared with other accounts, since ${sharing.action.permission} is not allowed`),
    ];
  }
}

/** It costs a read for each resource that is ours to delete. */
export function sharingOf<Raw>(
  resources: readonly Resource<Raw>[],
  sharing: Sharing<Raw>,
  context: AwsContext,
): Promise<Finding[]> {
  const ours = resources.filter(({ foreignBecause }) => !foreignBecause);
  return Promise.all(ours.map(async (each) => ({ about: each.id, facts: await factsOf(each, sharing, context) })));
}
