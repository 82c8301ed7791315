import type * as sdk from "@aws-sdk/client-cloudformation";
import { optional, type PlainRecord } from "../plain/kind.ts";
import type { Region } from "../region.ts";
import { isLive } from "../relations.ts";
import type { Table } from "../table.ts";
import { MEMBER_TYPES, type MemberType } from "./member-types.ts";

export interface Member {
  readonly kind: string;
  readonly id: string;
  readonly how: MemberType;
  readonly logicalId: string;
  readonly physicalId: string;
  readonly isRetained: boolean;
  status: sdk.ResourceStatus;
  reason?: string;
}

export const STACK = {
  /** Each as `<kind>/<id>`, in the order of their making. They are deleted last to first. */
  members: [] as string[],
  /** The members whose DeletionPolicy is Retain. */
  retained: [] as string[],
  /** How its template writes that policy. */
  retainPolicy: "Retain" as unknown,
  /** Its template leaves out its databases' DeletionPolicy, which is then Snapshot. The stack's own deletion takes none. */
  copiesDatabases: false,
  /** The role that it acts as. */
  role: optional(),
  /** By the export's name. */
  exports: [] as string[],
  imports: [] as string[],
  status: "CREATE_COMPLETE" as sdk.StackStatus,
  /** The rest is set by the sandbox. */
  reason: optional(),
  parent: optional(),
  resources: [] as Member[],
  events: [] as sdk.StackEvent[],
};

export type Stack = PlainRecord<typeof STACK>;

export const stacksIn = (region: Region): Table<Stack> => region.tableFor("stack");

export function rootOf(region: Region, stack: Stack): Stack {
  const parent = stacksIn(region).get(stack.parent);
  return parent ? rootOf(region, parent) : stack;
}

export function importersOf(region: Region, name: string): Stack[] {
  return stacksIn(region)
    .all()
    .filter((stack) => isLive(stack) && stack.imports.includes(name));
}

/** The members that deleting it would still delete. */
export const doomedOf = ({ resources }: Stack): Member[] =>
  resources.filter(
    ({ status, isRetained }) => !isRetained && status !== "DELETE_COMPLETE" && status !== "DELETE_SKIPPED",
  );

/** Makes the members its own, and gives them its tags. */
export function adopt(stack: Stack, region: Region): void {
  const resources = stack.members.map((member, at): Member => {
    const [kind = "", ...rest] = member.split("/");
    const id = rest.join("/");
    const how = MEMBER_TYPES[kind];
    if (!how) throw new Error(`A stack cannot hold "${member}". It can hold ${Object.keys(MEMBER_TYPES).join(", ")}.`);
    const logicalId = `${how.type.split("::").at(-1)}${at + 1}`;
    const physicalId = how.physicalId?.(region, id) ?? id;
    return {
      kind,
      id,
      how,
      logicalId,
      physicalId,
      isRetained: stack.retained.includes(member),
      status: "CREATE_COMPLETE",
    };
  });
  stacksIn(region).update(stack, { resources, events: [] });
  for (const { kind, id, how, logicalId } of resources.filter(({ how }) => !how.link)) {
    const found = region.find(kind, id);
    if (!found) throw new Error(`The stack ${stack.id} cannot hold the ${kind} ${id}, which does not exist.`);
    if (kind === "stack") stacksIn(region).update(found.record as Stack, { parent: stack.id });
    if (how.isUntagged) continue;
    const own = {
      "aws:cloudformation:stack-name": stack.id,
      "aws:cloudformation:stack-id": stack.arn ?? "",
      "aws:cloudformation:logical-id": logicalId,
    };
    // A role or a nested stack gets only the stack's own tags.
    const hasOwn = kind !== "iam-role" && kind !== "stack";
    found.table.update(found.record, { tags: { ...stack.tags, ...found.record.tags, ...(hasOwn && own) } });
  }
}
