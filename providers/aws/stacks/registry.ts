// Reads the tags of any type that CloudFormation's registry describes, through Cloud Control.
import { CloudError, hasClass, type Tags } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../api/client.ts";
import { tagsOf } from "../declaring/kind.ts";
import { cloudControl } from "../services/cloud-control.ts";
import { cloudFormation } from "../services/cloudformation.ts";

const describeType = cloudFormation.action("DescribeType").mayBeUnsupported();
const getResource = cloudControl.action("GetResource");

interface TypeSchema {
  readonly properties?: Readonly<Record<string, unknown>>;
  readonly primaryIdentifier?: readonly string[];
  readonly tagging?: { readonly taggable?: boolean; readonly tagProperty?: string };
}

/** A type's schema does not change during a run. */
const schemas = new WeakMap<AwsClient, Map<string, TypeSchema | undefined>>();

const unseen = (reason: string): CloudError => new CloudError("fatal", reason);

async function schemaOf(TypeName: string, context: AwsContext): Promise<TypeSchema | undefined> {
  const known = schemas.get(context.client) ?? new Map<string, TypeSchema | undefined>();
  schemas.set(context.client, known);
  if (!known.has(TypeName)) {
    const { Schema } = await context.once(TypeName, () => describeType.send(context, { Type: "RESOURCE", TypeName }));
    known.set(TypeName, Schema ? JSON.parse(Schema) : undefined);
  }
  return known.get(TypeName);
}

/** Older schemas do not say which property has the tags, and some name one that they lack. */
function pathToTags({ tagging, properties = {} }: TypeSchema): string[] | undefined {
  const stated = tagging?.tagProperty?.split("/").slice(2) ?? [];
  if (Object.hasOwn(properties, stated[0] ?? "")) return stated;
  if ("Tags" in properties) return ["Tags"];
  // On a type that has no tags of its own, such a property holds those that it gives to other things.
  const name =
    tagging?.taggable !== false && Object.keys(properties).find((each) => /^(?!Propagate)\w+Tags$/.test(each));
  return name ? [name] : undefined;
}

/** A physical id may be only one part of a composite identifier. An ECS service's ARN spells out the other. */
function identifierOf(type: string, id: string): string {
  const cluster = type === "AWS::ECS::Service" && /:service\/([^/]+)\/[^/|]+$/.exec(id)?.[1];
  return cluster ? `${id}|${cluster}` : id;
}

/** Only for an identifier of the right form does "not found" show that the resource has gone. */
function isOfRightForm(identifier: string, { primaryIdentifier: keys = [] }: TypeSchema): boolean {
  const parts = identifier.split("|");
  return parts.length === keys.length && keys.every((key, at) => /arn$/i.test(key) === parts[at]?.startsWith("arn:"));
}

/** They are a list of pairs, which CloudFront wraps in `Items`, or a map. */
function tagsIn(value: unknown): Tags {
  if (typeof value !== "object" || value === null) return {};
  const list = "Items" in value && Array.isArray(value.Items) ? value.Items : value;
  const pairs = Object.entries(Array.isArray(list) ? tagsOf(list) : list);
  return Object.fromEntries(pairs.filter(([key, text]) => key && typeof text === "string"));
}

/** Undefined only at an endpoint that has no registry. Throws if the resource may have tags that were not seen. */
export async function tagsFromCloudControl(
  TypeName: string,
  id: string,
  context: AwsContext,
): Promise<Tags | undefined> {
  const schema = await schemaOf(TypeName, context);
  if (!schema) return undefined;
  const path = pathToTags(schema);
  // The registry calls some types untaggable that their own service can tag.
  if (!path) throw unseen(`Cloud Control does not show the tags of ${TypeName}`);
  const Identifier = identifierOf(TypeName, id);
  try {
    const { ResourceDescription } = await getResource.send(context, { TypeName, Identifier });
    const tags = tagsIn(
      path.reduce((value, name) => value?.[name], JSON.parse(ResourceDescription?.Properties ?? "{}")),
    );
    if (Object.keys(tags).length > 0) return tags;
  } catch (error) {
    if (!hasClass(error, "gone")) throw error;
    if (isOfRightForm(Identifier, schema)) return {};
    throw unseen(`Cloud Control needs more than the stack's id to find an ${TypeName}`);
  }
  // Several services' handlers, such as those of KMS and RDS, swallow a refusal to list the tags.
  throw unseen(
    "Cloud Control shows no tags, which is also its answer if it may not list them. If the resource has none, give it any tag",
  );
}
