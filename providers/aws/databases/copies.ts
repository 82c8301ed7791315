// What becomes of a database's snapshots, automated backups and replicas. It is the same for an instance and a cluster.
import { digest } from "../../../src/model/digest.ts";
import {
  type Address,
  type Fact,
  formatAddress,
  isCopiedFirst,
  type Observation,
  type Resource,
  type Tags,
  unlessGone,
} from "../../../src/model/index.ts";
import { goesBefore, moving, READY } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { memberTagged, STACK_TAGS } from "../stacks/stacks.ts";
import { asOlderCopies, type CopyProgress, observeNewCopies } from "../storage/last-copy.ts";

const PREFIX = "teardown-";
const CAN_BE_COPIED = ["available", "storage-optimization"];

export interface Copy {
  readonly name: string | undefined;
  readonly status: string | undefined;
}

/** `copies` are what `--snapshot-first` has made of it, in this run or an earlier one. Unset if none was asked for. */
export type Copied<Item> = Item & {
  readonly copies?: readonly Copy[];
  /** The name that the request gives the copy, if no snapshot has it yet. */
  readonly freeName?: string;
};

export async function withCopies<Item>(
  item: Item,
  address: Address,
  context: AwsContext,
  manualSnapshots: (named?: string) => Promise<Copy[]>,
): Promise<Copied<Item>> {
  if (!isCopiedFirst(context.options, address)) return { ...item, copies: undefined };
  const wanted = context.options.finalSnapshotNames[address]?.toLowerCase();
  const [own, namesakes] = await Promise.all([
    manualSnapshots(),
    wanted ? manualSnapshots(wanted).catch(unlessGone) : undefined,
  ]);
  const copies = own.filter(({ name = "" }) => name.startsWith(PREFIX) || name === wanted);
  return { ...item, copies, freeName: namesakes?.length ? undefined : wanted };
}

/** Refusing would leave an interrupted run, which has taken the name itself, with no way to finish. */
export function aboutCopyName(address: Address, { freeName }: Copied<object>, { options }: AwsContext): Fact[] {
  const wanted = options.finalSnapshotNames[address];
  const message = `A snapshot named ${wanted} already exists, and may be older than the data in ${address}. It stays as it is, and the final snapshot gets a name that begins with ${PREFIX}.`;
  return wanted && !freeName ? [{ type: "warns", address, code: "snapshot-name-taken", message }] : [];
}

export function olderCopies({ copies }: Copied<object>): Resource["data"] {
  return asOlderCopies(copies?.map(({ name }) => name));
}

/** A cluster snapshot's name has at most 63 characters, and no two hyphens in a row. */
export function copyName({ id, uid, raw }: Resource<Copied<object>>, { clock }: AwsContext): string {
  return raw.freeName ?? `${PREFIX}${id.slice(0, 40).replace(/-$/, "")}-${digest([uid, clock.now()]).slice(0, 10)}`;
}

/** A database that goes ahead of its stack gets the final snapshot that the stack would have taken, under this name. */
export async function copyOwedToStack(
  database: Resource<Copied<object>>,
  context: AwsContext,
): Promise<string | undefined> {
  const member = database.raw.copies ? undefined : await memberTagged(database.tags ?? {}, context);
  return member?.isCopied ? copyName(database, context) : undefined;
}

function progressOf({ name, status }: Copy): CopyProgress {
  if (status === "creating") return { name, state: "pending", detail: "is being made" };
  return status === "available" ? { name, state: "done" } : { name, state: "failed", detail: `is ${status}` };
}

export function observeCopy({ status = "", raw: { copies = [] }, planned }: Resource<Copied<object>>): Observation {
  const begun = observeNewCopies(copies.map(progressOf), planned);
  if (begun) return begun;
  if (CAN_BE_COPIED.includes(status)) return READY;
  if (!/^(stopped|failed|storage-full|incompatible-|inaccessible-|restore-error)/.test(status)) return moving(status);
  const reason = `RDS cannot take a snapshot of a database that is ${status}`;
  return {
    state: "stuck",
    hold: { code: "cannot-snapshot", reason, remedy: "Start or repair the database, and run the same command again." },
  };
}

/** Automated backups are snapshots, so `--include` must cover them. Beside a copy, they hold what was written after it. */
export function dropsBackups(address: Address, { options }: AwsContext): boolean {
  return options.include.includes("snapshots") && !isCopiedFirst(options, address);
}

export function aboutBackups(address: Address, days: number | undefined, tags: Tags, context: AwsContext): Fact[] {
  if (!days) return [];
  const [code, fate] = dropsBackups(address, context)
    ? ["backups-deleted", "are deleted with it"]
    : ["backups-retained", `are retained, and expire within ${days} ${days === 1 ? "day" : "days"}`];
  const byStack =
    STACK_TAGS.id in tags && code === "backups-retained"
      ? " If its stack deletes the database, the template decides instead, and by default the backups are deleted."
      : "";
  const message = `The automated backups of ${address} ${fate}.${byStack} Manual snapshots stay.`;
  return [{ type: "warns", address, code, message }];
}

/** A replica is given by its name, or by its ARN if it is a cluster or is in another region. */
export function aboutReplicas(address: Address, replicas: readonly string[], context: AwsContext): Fact[] {
  return replicas.flatMap((text) => {
    const [, scope = context.scope, type, id = text] = /^arn:[^:]*:rds:([^:]+):\d*:(db|cluster):(.+)$/.exec(text) ?? [];
    const replica = formatAddress({
      provider: "aws",
      scope,
      kind: type === "cluster" ? "db-cluster" : "db-instance",
      id,
    });
    const message = `${replica} is a replica of ${address}. The replica keeps its data, but replication stops.`;
    return [
      ...goesBefore(replica, address, "RDS would promote a replica if its source were deleted first"),
      { type: "warns", address, code: "replica-stays", message, unless: replica, breaks: true },
    ];
  });
}
