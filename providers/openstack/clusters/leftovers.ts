// For `scan`: the clusters that have left something in a project, and run on no server there.
import { type Diagnosis, protectionOf, type Resource } from "../../../src/model/index.ts";
import { diagnoseLeftovers } from "../../common/clusters.ts";
import { groupBy } from "../../common/collections.ts";
import type { OpenStackContext } from "../api/client.ts";
import { projectIn } from "../api/collection.ts";
import { type CloudRecord, lastChange } from "../api/records.ts";
import { everywhere, type OpenStackKind } from "../declaring/kind.ts";
import { Holdings, readHoldings } from "./holdings.ts";
import { clusterOfServerGroup, type Form, isDefaultName, isInfraId } from "./marks.ts";
import { ClusterNames } from "./names.ts";
import { surelyServedBy } from "./ties.ts";

const UNSURE = "only its controllers left ownership markers, so the cluster may still run on servers that have none";
const MAY_HAVE_STRAYS = "servers of a cluster with that name show no namespace, so this cluster may still run on them";

interface Trace {
  readonly resource: Resource;
  readonly form: Form;
  readonly target: string;
  /** It may just as well be another cluster's. */
  readonly isDisputed?: boolean;
}

function tracesIn(holdings: Holdings, names: ClusterNames): Trace[] {
  return holdings.all.flatMap((resource): Trace[] => {
    const ofGroup = resource.kind === "server-group" ? clusterOfServerGroup(resource) : undefined;
    if (ofGroup) return isInfraId(ofGroup) ? [{ resource, form: "infra", target: ofGroup }] : [];
    const marks = holdings
      .marksOn(resource)
      .filter(({ form, cluster }) => form !== "setting" || !isDefaultName(cluster));
    return marks.flatMap((mark) =>
      names
        .targetsOf(resource, mark)
        .map((target, _, all) => ({ resource, form: mark.form, target, isDisputed: all.length > 1 })),
    );
  });
}

/** Whether it shows that a server still runs the cluster. A port that the user brought is no sign of that. */
async function showsLife({ resource, form }: Trace, holdings: Holdings): Promise<boolean> {
  const isMachine = (each: Resource): boolean => holdings.serverOf(each) !== undefined;
  return isMachine(resource) || (form !== "infra" && (await surelyServedBy(resource, holdings)).some(isMachine));
}

async function diagnoseProject(holdings: Holdings): Promise<Diagnosis[]> {
  const names = await ClusterNames.in(holdings);
  const diagnose = async (target: string, all: readonly Trace[]): Promise<Diagnosis[]> => {
    const traces = all.filter(({ isDisputed }) => !isDisputed);
    for (const trace of traces) if (await showsLife(trace, holdings)) return [];
    const leftovers = [...new Set(traces.map(({ resource }) => resource))].filter((each) => !protectionOf(each));
    if (leftovers.length === 0) return [];
    const isSure = isInfraId(target) || traces.some(({ form }) => form !== "setting");
    const doubt = isSure ? undefined : UNSURE;
    const mayRun = all.some(({ resource, isDisputed }) => isDisputed && holdings.serverOf(resource));
    const instead = mayRun || names.hasStray(target) ? MAY_HAVE_STRAYS : doubt;
    // A cluster that is being installed has no server yet either.
    const since = leftovers.reduce((latest, { raw }) => Math.max(latest, lastChange(raw as CloudRecord) ?? 0), 0);
    const diagnosis = diagnoseLeftovers(
      target,
      instead ? "no server that teardown can identify" : "no server",
      leftovers,
    );
    return [{ ...diagnosis, since: since || undefined, instead }];
  };
  const clusters = groupBy(tracesIn(holdings, names), ({ target }) => target);
  return (await Promise.all([...clusters].map((each) => diagnose(...each)))).flat();
}

/** An administrator sees every project. Each is judged alone, since a cluster's name means something only there. */
export async function diagnoseClusters(
  kinds: readonly OpenStackKind[],
  context: OpenStackContext,
): Promise<Diagnosis[]> {
  const { isAdmin, project: own } = context.client;
  if (!isAdmin) return diagnoseProject(await readHoldings(kinds, context));
  // A stack costs several reads, which is too much for all of a cloud's.
  const cheap = kinds.filter(({ name }) => name !== "stack");
  const { all } = await readHoldings(cheap, everywhere(context));
  const projects = [...groupBy(all, ({ data }) => projectIn(data) ?? own.id)].map(async ([project, found]) => {
    const diagnoses = await diagnoseProject(new Holdings([{ found }], context));
    return diagnoses.map((each) => (project === own.id ? each : { ...each, about: `${each.about}@${project}` }));
  });
  return (await Promise.all(projects)).flat();
}
