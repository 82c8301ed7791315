import { rowsFor, type ServiceTable } from "../plain/kind.ts";

const kinds = [
  // A resource of a service that is not simulated. Only the Tagging API and Cloud Control show it, and only a stack deletes it.
  rowsFor()({
    kind: "foreign-resource",
    idParameters: [],
    notFound: ["NotFound", "{id} does not exist"],
    // `type` is what comes between the account and the name in its ARN.
    fields: { service: "elasticache", type: "serverlesscache:", isGlobal: false },
    address({ arn = "", tags, isGlobal }) {
      const [stack, logicalId] = [tags["aws:cloudformation:stack-name"], tags["aws:cloudformation:logical-id"]];
      return stack ? ["stack-resource", `${stack}/${logicalId}`] : [isGlobal ? "other-global" : "other", arn];
    },
    arn: ({ id, service, type, isGlobal }, _, { name, account }) =>
      `arn:aws:${service}:${isGlobal ? "" : name}:${account}:${type}${id}`,
  }),
];

export const tagging: ServiceTable = {
  sdk: "resource-groups-tagging-api",
  protocol: "json-1.1",
  knownAs: "tagging",
  faults: {
    throttle: ["ThrottledException", "Rate exceeded", 400],
    "server-error": ["InternalServiceException", "The request processing failed.", 500],
  },
  kinds,
};
