import { InputError, type Plan, type Teardown, type TeardownRequest } from "../../index.ts";
import { within } from "../../model/abort.ts";
import { isRecord, withoutUndefined } from "../../model/json.ts";
import { parseRequest } from "../../model/request.ts";
import type { SelectionFlags } from "../flags.ts";
import type { Host } from "../host.ts";
import { clockOf } from "../host.ts";
import { providersOf } from "../providers.ts";
import { readInput, STDIN } from "./files.ts";
import { withFilterFlags } from "./filter.ts";
import { checked, errorAt, type Source } from "./source.ts";
import { selectFromState } from "./terraform.ts";
import { checkPlaces, checkSomethingFound } from "./terraform-place.ts";
import { countFlag, durationFlag, joined, shareFlag } from "./values.ts";

interface Spec {
  readonly source: Source;
  readonly request: TeardownRequest;
}

/** A spec may leave its targets, and the `--stale` that its `volume` needs, to the command line. */
async function loadSpec(path: string, hasOtherTargets: boolean, stale: boolean | undefined, host: Host): Promise<Spec> {
  const { readYaml } = await import("./yaml.ts");
  const source = readYaml(await readInput(path, "spec", host), ["maxDeletions", "maxUnavailable"]);
  const { name, value } = source;
  const bad = (key: string, message: string): Error => errorAt(name, source.lineOf([key]), "bad-spec", message);
  if (!isRecord(value)) throw bad("", 'a spec is a mapping, such as "targets: [openstack:server/worker-3]".');
  if ("steps" in value) throw bad("steps", "this is a saved plan, not a spec. Give it to teardown apply, without -f.");
  if (isRecord(value.tags) && Object.keys(value.tags).length === 0) {
    throw bad("tags", "the key tags is empty. Name at least one tag, or remove the key.");
  }
  const borrowsTargets = hasOtherTargets && !("targets" in value);
  const whole = { ...value, ...(stale && { stale }), ...(borrowsTargets && { targets: ["given elsewhere"] }) };
  const request = checked(source, () => parseRequest(whole));
  return { source, request: borrowsTargets ? { ...request, targets: [] } : request };
}

/** Lists add to the spec's, and come after them. Single values replace the spec's. */
function merge(spec: TeardownRequest | undefined, targets: readonly string[], flags: SelectionFlags): TeardownRequest {
  durationFlag("--stale-after", flags.staleAfter);
  durationFlag("--expiring-within", flags.expiringWithin);
  durationFlag("--force-after", flags.forceAfter);
  const { cascade, stale, staleAfter, volume, force, forceAfter, unlock, assumeFenced, fenceCommand } = flags;
  const given = {
    action: flags.action,
    dropFinalizers: joined(spec?.dropFinalizers, flags.dropFinalizer),
    maxUnavailable: shareFlag("--max-unavailable", flags.maxUnavailable),
    targets: joined(spec?.targets, targets),
    keep: joined(spec?.keep, flags.keep),
    include: joined(spec?.include, flags.include),
    ...withFilterFlags(spec, flags),
    expiringWithin: flags.expiringWithin,
    ownerTag: flags.ownerTag,
    environmentTag: flags.environmentTag,
    maxDeletions: countFlag("--max-deletions", flags.maxDeletions),
    snapshotFirst: flags.snapshotFirst,
    keepClusterData: flags.keepClusterData,
    mustExist: flags.mustExist,
    ...{ cascade, stale, staleAfter, volume, force, forceAfter, unlock, assumeFenced, fenceCommand },
  };
  return parseRequest({ ...spec, ...withoutUndefined(given) });
}

/** Adds the spec's line to the engine's complaint about something in the spec. */
function locate(error: unknown, { source, request }: Spec): unknown {
  if (!(error instanceof InputError)) return error;
  const [key, index] = error.path;
  const value = key === undefined ? undefined : request[key as keyof TeardownRequest];
  if (value === undefined || (Array.isArray(value) && index !== undefined && Number(index) >= value.length))
    return error;
  return errorAt(source.name, source.lineOf(error.path), error.code, error.message);
}

/** Plans what the arguments, the flags, a spec and a Terraform state select between them. */
export async function planSelection(
  teardown: Teardown,
  args: readonly string[],
  flags: SelectionFlags,
  host: Host,
  timeoutMs?: number,
): Promise<Plan> {
  const { file, fromTerraform } = flags;
  if (args.length === 0 && !file && !fromTerraform) {
    throw new InputError(
      "no-target",
      "No target was given. Name a target, such as openstack:server/worker-3, or a provider with a filter, such as aws --tag env=ci. You can also read targets from a file, with -f SPEC or --from-terraform STATE.",
    );
  }
  if (args.includes("")) throw new InputError("bad-address", "A target is empty. Is a shell variable unset?");
  if (file === STDIN && fromTerraform === STDIN) {
    throw new InputError("bad-flag", "Only one of -f and --from-terraform can read standard input.");
  }
  if (flags.stateScope?.length && !fromTerraform) {
    throw new InputError(
      "bad-flag",
      "--state-scope has no effect without --from-terraform. Add --from-terraform, or leave out --state-scope.",
    );
  }
  const spec = file ? await loadSpec(file, args.length > 0 || Boolean(fromTerraform), flags.stale, host) : undefined;
  const state = fromTerraform ? await readInput(fromTerraform, "Terraform state", host) : undefined;
  const terraform = state && selectFromState(state, providersOf(host), flags.stateScope);
  const merged = merge(spec?.request, [...args, ...(terraform?.targets ?? [])], flags);
  const finalSnapshots = joined(merged.finalSnapshots, terraform?.finalSnapshots);
  const named = new Set([...args, ...(spec?.request.targets ?? [])]);
  const keepIfData = joined(
    merged.keepIfData,
    terraform?.data.filter((target) => !named.has(target)),
  );
  const finalSnapshotNames = { ...terraform?.finalSnapshotNames, ...merged.finalSnapshotNames };
  const request = {
    ...merged,
    ...(finalSnapshots && { finalSnapshots }),
    ...(Object.keys(finalSnapshotNames).length > 0 && { finalSnapshotNames }),
    ...(keepIfData && { keepIfData }),
  };
  const planning = async (): Promise<Plan> => {
    if (terraform) await checkPlaces(teardown, terraform.places, host.signal);
    return teardown.plan(request, { signal: host.signal, timeoutMs }).catch((error: unknown) => {
      throw spec ? locate(error, spec) : error;
    });
  };
  const plan = await within(planning(), clockOf(host), timeoutMs);
  if (terraform) checkSomethingFound(plan, terraform.places);
  return terraform ? { ...plan, warnings: [...plan.warnings, ...terraform.warnings] } : plan;
}
