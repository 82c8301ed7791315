// CloudFormation's registry of types, and Cloud Control, which reads a resource of most of them by its physical id.
import type { CloudFormation } from "@aws-sdk/client-cloudformation";
import type { Actions, Handler } from "../action.ts";
import { ApiError, NotFound } from "../errors.ts";
import { tagList } from "../listing.ts";

/** The types whose schemas are not the usual one, with a list of tags and a handler that reads. */
const UNTAGGED = ["AWS::ApiGateway::Method", "AWS::Lambda::Version"];
const TAGS_AS_MAP = ["AWS::SSM::Parameter"];
const NO_HANDLERS = ["AWS::ElastiCache::CacheCluster"];

export const registryActions: Actions<CloudFormation> = {
  DescribeType(_, { TypeName = "" }) {
    const taggable = !UNTAGGED.includes(TypeName);
    const properties = { Name: {}, ...(taggable && { Tags: {} }) };
    return { TypeName, Schema: JSON.stringify({ typeName: TypeName, properties, tagging: { taggable } }) };
  },
};

export const cloudControlActions: Readonly<Record<string, Handler>> = {
  GetResource(region, input) {
    const [TypeName, Identifier] = [String(input.TypeName), String(input.Identifier)];
    if (NO_HANDLERS.includes(TypeName))
      throw new ApiError("UnsupportedActionException", `Resource type ${TypeName} does not support READ action`);
    const record = region.find("foreign-resource", Identifier)?.record;
    if (!record) throw new NotFound("ResourceNotFoundException", `${TypeName} '${Identifier}' was not found.`);
    const Properties = JSON.stringify({ Tags: TAGS_AS_MAP.includes(TypeName) ? record.tags : tagList(record) });
    return { TypeName, ResourceDescription: { Identifier, Properties } };
  },
};
