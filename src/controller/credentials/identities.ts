// Cluster-scoped identities. An administrator makes them, and says in each which namespaces may use it.
import type { AwsRole } from "../../../providers/aws/index.ts";
import { type LabelSelector, selectsLabels } from "../../../providers/common/label-selector.ts";
import type { KubeObject } from "../../../providers/kubernetes/operator/index.ts";
import { RefusedError } from "../../index.ts";
import { printable } from "../../model/text.ts";
import type { Objects } from "../objects.ts";
import { versionsOf } from "./infrastructure.ts";

const NAMESPACES = [{ group: "", version: "v1", plural: "namespaces" }];
const MOST_ROLES = 5;

interface Reference {
  readonly kind: string;
  readonly name: string;
}

export interface SecretName {
  readonly namespace: string;
  readonly name: string;
}

interface OpenStackIdentity {
  readonly secretRef: SecretName;
  readonly namespaceSelector?: LabelSelector;
}

interface AwsIdentity {
  readonly allowedNamespaces?: { readonly list?: readonly string[] | null; readonly selector?: LabelSelector } | null;
  readonly secretRef?: string;
  readonly roleARN?: string;
  readonly externalID?: string;
  readonly sessionName?: string;
  readonly inlinePolicy?: string;
  readonly sourceIdentityRef?: Reference;
}

function refusal({ kind, name }: Reference, why: string): RefusedError {
  return new RefusedError("identity-not-allowed", printable(`The ${kind} ${name} ${why}.`));
}

async function specOf<Spec>(reference: Reference, objects: Objects): Promise<Spec> {
  const object = await objects.get<{ spec?: Spec }>(versionsOf(reference.kind), reference);
  if (!object?.spec) throw refusal(reference, "does not exist");
  return object.spec;
}

function isEmpty({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): boolean {
  return Object.keys(matchLabels).length + matchExpressions.length === 0;
}

async function selects(selector: LabelSelector, name: string, objects: Objects): Promise<boolean> {
  return selectsLabels(selector, (await objects.get<KubeObject>(NAMESPACES, { name }))?.metadata.labels);
}

/** Without a selector, an OpenStackClusterIdentity is open to every namespace. */
export async function secretOfOpenStackIdentity(
  name: string,
  namespace: string,
  objects: Objects,
): Promise<SecretName> {
  const reference = { kind: "OpenStackClusterIdentity", name };
  const { secretRef, namespaceSelector } = await specOf<OpenStackIdentity>(reference, objects);
  if (!namespaceSelector || (await selects(namespaceSelector, namespace, objects))) return secretRef;
  throw refusal(reference, `does not allow the namespace ${namespace}`);
}

/** No `allowedNamespaces` allows none, and an empty one allows all. */
async function allows({ allowedNamespaces }: AwsIdentity, namespace: string, objects: Objects): Promise<boolean> {
  if (!allowedNamespaces) return false;
  const { list, selector = {} } = allowedNamespaces;
  if (list?.includes(namespace)) return true;
  return isEmpty(selector) ? !list : selects(selector, namespace, objects);
}

export interface AwsChain {
  /** The Secret with the first keys, in the namespace of Cluster API's AWS provider. Unset for the controller's own. */
  readonly secret?: string;
  readonly roles: readonly AwsRole[];
}

export async function followAwsIdentity(first: Reference, namespace: string, objects: Objects): Promise<AwsChain> {
  const roles: AwsRole[] = [];
  for (let reference: Reference | undefined = first; reference; ) {
    const type: string | undefined = /^AWSCluster(Controller|Static|Role)Identity$/.exec(reference.kind)?.[1];
    if (!type) throw refusal(reference, "is no kind of identity that the operator knows");
    if (roles.length > MOST_ROLES) throw refusal(first, `leads through more than ${MOST_ROLES} roles`);
    const spec: AwsIdentity = await specOf<AwsIdentity>(reference, objects);
    if (!(await allows(spec, namespace, objects)))
      throw refusal(reference, `does not allow the namespace ${namespace}`);
    if (type !== "Role") return { secret: type === "Static" ? (spec.secretRef ?? "") : undefined, roles };
    const { roleARN: arn = "", externalID: externalId, sessionName, inlinePolicy: policy } = spec;
    roles.unshift({ arn, externalId, sessionName, policy });
    reference = spec.sourceIdentityRef;
  }
  return { roles };
}
