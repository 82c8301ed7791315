import type { EventSourceMappingConfiguration } from "@aws-sdk/client-lambda";
import { iamArn } from "../arns.ts";
import { releaseInterfaces } from "../lifecycle.ts";
import { optional, type PlainRecord, rowsFor, type ServiceTable } from "../plain/kind.ts";
import { INTERNAL } from "../protocols/protocol.ts";
import type { Tags } from "../records.ts";
import type { Region } from "../region.ts";
import { interfacesServing } from "../relations.ts";

const row = rowsFor();

interface NewFunction {
  readonly FunctionName: string;
  readonly Role: string;
  readonly VpcConfig?: { SubnetIds?: string[]; SecurityGroupIds?: string[] };
  readonly Tags?: Tags;
}

// `role` is a name. One with a `logGroup` is being invoked, and writes to it.
// `triggers` are the ARNs of its event sources, whose mappings are not items.
const FUNCTION = {
  role: optional(),
  subnets: [] as string[],
  groups: [] as string[],
  logGroup: optional(),
  triggers: [] as string[],
  aliases: [] as string[],
};

type Lambda = PlainRecord<typeof FUNCTION>;

/** Functions with the same security groups share one interface in each subnet. */
const shareOf = ({ groups }: Lambda, subnet: string): string => `lambda ${subnet} ${groups.toSorted()}`;
const sharesOf = (each: Lambda): string[] => each.subnets.map((subnet) => shareOf(each, subnet));
const sharersOf = (region: Region, share: string): number =>
  region.tableFor<Lambda>("lambda-function").where(sharesOf, share).length;

const mappingView = ({ id, arn }: Lambda, source: string): EventSourceMappingConfiguration => ({
  UUID: `${id}-${source.split(":").at(-1)}`,
  FunctionArn: arn,
  EventSourceArn: source,
  State: "Enabled",
});

const kinds = [
  row({
    kind: "lambda-function",
    arnPrefix: "arn:aws:lambda:{region}:{account}:function:",
    idParameters: ["FunctionName", "Resource"],
    notFound: ["ResourceNotFoundException", "Function not found: {id}", 404],
    taken: ["ResourceConflictException", "Function already exist: {id}", 409],
    fields: FUNCTION,
    // Nothing refuses to go because a function uses it. What holds a subnet or group is the function's interfaces.
    refs: [
      { field: "role", to: ["iam-role"], breaks: true },
      { field: "logGroup", to: ["log-group"] },
      { field: "subnets", to: ["subnet"] },
      { field: "groups", to: ["security-group"] },
    ],
    isWorkload: true,
    onAdd(added, { region }) {
      for (const subnet of added.subnets) {
        const serves = shareOf(added, subnet);
        if (interfacesServing(region, serves).length > 0) continue;
        region.build.serviceInterface({ service: "lambda", owner: added.id, subnet, groups: added.groups, serves });
      }
    },
    onEnd(ended, functions) {
      const { region } = functions;
      const serves = functions.uidOf(ended);
      for (const share of sharesOf(ended).filter((each) => sharersOf(region, each) === 0))
        for (const eni of interfacesServing(region, share)) region.interfaces.update(eni, { serves });
      releaseInterfaces(region, serves, { after: "free-function-interface", role: ended.role });
    },
    survey(each, region, { needs, takes }, uid) {
      for (const share of sharesOf(each)) {
        needs.add(uid, share);
        if (sharersOf(region, share) === 1) takes.add(uid, interfacesServing(region, share)[0]?.id);
      }
    },
    view({ id, role, subnets, groups, logGroup, createdAt }, functions) {
      const { region } = functions;
      const VpcId = region.subnets.get(subnets[0])?.vpcId;
      return {
        FunctionName: id,
        FunctionArn: functions.arnOf(id),
        Version: "$LATEST",
        Role: iamArn(region, "iam-role", role),
        LoggingConfig: { LogFormat: "Text", LogGroup: logGroup ?? `/aws/lambda/${id}` },
        LastModified: new Date(createdAt).toISOString().replace("Z", "+0000"),
        VpcConfig: subnets.length > 0 ? { VpcId, SubnetIds: subnets, SecurityGroupIds: groups } : undefined,
      };
    },
    // A function has no published versions here, so asking for all of them adds nothing.
    list: { action: "ListFunctions", items: "Functions", parameters: { FunctionVersion: () => true } },
    tags: {
      read: "ListTags",
      reply: ({ tags }) => ({ Tags: tags }),
      write: ["TagResource", "UntagResource"],
      added: "Tags",
      removed: "TagKeys",
    },
    delete: { action: "DeleteFunction", reply: () => ({ StatusCode: 204 }) },
    calls: {
      CreateFunction(functions, { FunctionName: name, Role, VpcConfig, Tags: tags }: NewFunction) {
        const { SubnetIds: subnets, SecurityGroupIds: groups } = VpcConfig ?? {};
        return functions.view(functions.add({ name, tags, subnets, groups, role: Role.split("/").at(-1) }));
      },
      GetFunctionConfiguration: (functions, input) => ({ ...functions.view(functions.named(input)), State: "Active" }),
      ListVersionsByFunction: (functions, input) => ({ Versions: [functions.view(functions.named(input))] }),
      ListAliases: (functions, input) => ({ Aliases: functions.named(input).aliases.map((Name) => ({ Name })) }),
      ListEventSourceMappings: (functions, input: { FunctionName?: string; EventSourceArn?: string }) => ({
        EventSourceMappings: functions.table
          .all()
          .filter(({ id, arn }) => [undefined, id, arn].includes(input.FunctionName))
          .flatMap((each) => each.triggers.map((source) => mappingView(each, source)))
          .filter(({ EventSourceArn }) => EventSourceArn === (input.EventSourceArn ?? EventSourceArn)),
      }),
      DeleteEventSourceMapping({ table }, { UUID }: { UUID: string }) {
        for (const each of table.all()) {
          const source = each.triggers.find((arn) => mappingView(each, arn).UUID === UUID);
          if (!source) continue;
          table.update(each, { triggers: each.triggers.filter((arn) => arn !== source) });
          return mappingView(each, source);
        }
        throw table.missing(UUID);
      },
      GetFunction(functions, input) {
        const found = functions.named(input);
        return { Configuration: { ...functions.view(found), State: "Active" }, Tags: found.tags };
      },
    },
  }),
];

export const lambda: ServiceTable = {
  sdk: "lambda",
  protocol: "rest-json",
  knownAs: "lambda",
  faults: { "server-error": ["ServiceException", INTERNAL, 500] },
  paging: {
    token: "Marker",
    size: "MaxItems",
    next: "NextMarker",
    defaultSize: 50,
    maxSize: 10_000,
    longestPage: 50,
    invalid: "InvalidParameterValueException",
  },
  kinds,
};
