// CloudFormation's registry of types, and Cloud Control, which reads a resource of most of them by its physical id.
import type { CloudFormation } from "@aws-sdk/client-cloudformation";
import type { Actions, Handler } from "../action.ts";
import { ApiError, NotFound } from "../errors.ts";
import { tagList, tagsFrom } from "../listing.ts";

/** The types whose schemas are not the usual one, with a list of tags and a handler that reads. */
const UNTAGGED = [
  "AWS::ApiGateway::Method",
  "AWS::AppSync::Resolver",
  "AWS::DynamoDB::GlobalTable",
  "AWS::Lambda::Version",
];
const TAGS_AS_MAP = ["AWS::SSM::Parameter"];
const NO_HANDLERS = ["AWS::ElastiCache::CacheCluster"];
const COMPOSITE: Readonly<Record<string, string[]>> = {
  "AWS::ApiGateway::Stage": ["RestApiId", "StageName"],
  "AWS::ECS::Service": ["ServiceArn", "Cluster"],
};

const keysOf = (type: string): string[] => COMPOSITE[type] ?? ["Name"];

export const registryActions: Actions<CloudFormation> = {
  DescribeType(_, { TypeName = "" }) {
    const taggable = !UNTAGGED.includes(TypeName);
    const properties = { Name: {}, ...(taggable && { Tags: {} }) };
    const primaryIdentifier = keysOf(TypeName).map((key) => `/properties/${key}`);
    return {
      TypeName,
      Schema: JSON.stringify({ typeName: TypeName, properties, primaryIdentifier, tagging: { taggable } }),
    };
  },
};

export const cloudControlActions: Readonly<Record<string, Handler>> = {
  GetResource(region, input) {
    const [TypeName, Identifier] = [String(input.TypeName), String(input.Identifier)];
    if (NO_HANDLERS.includes(TypeName))
      throw new ApiError("UnsupportedActionException", `Resource type ${TypeName} does not support READ action`);
    const [id = "", ...rest] = Identifier.split("|");
    const record = rest.length === keysOf(TypeName).length - 1 && region.find("foreign-resource", id)?.record;
    if (!record) throw new NotFound("ResourceNotFoundException", `${TypeName} '${Identifier}' was not found.`);
    // AWS's own tags are never shown, and without others the property is left out.
    const own = tagList(record).filter(({ Key }) => !Key.startsWith("aws:"));
    const Tags = TAGS_AS_MAP.includes(TypeName) ? tagsFrom(own) : own;
    const Properties = JSON.stringify(own.length > 0 ? { Tags } : {});
    return { TypeName, ResourceDescription: { Identifier, Properties } };
  },
};
