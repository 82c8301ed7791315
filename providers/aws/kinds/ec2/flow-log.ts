import type { FlowLog } from "@aws-sdk/client-ec2";
import { goesBefore, partOf, type Reference } from "../../../kit/index.ts";
import type { AwsClient } from "../../api/client.ts";
import { ec2Kind } from "../../declaring/ec2-kind.ts";
import { ec2Listing, madeUp } from "../../declaring/ec2-listing.ts";
import { onlyIfTagged } from "../../declaring/tag-search.ts";
import { ec2 } from "../../services/ec2.ts";
import { AFTER_ITS_WRITER } from "../../storage/log-groups.ts";

const deleteFlowLogs = ec2.action("DeleteFlowLogs");
const FLOW_LOGS = ec2Listing(ec2.action("DescribeFlowLogs"), {
  items: (page) => page.FlowLogs,
  id: (log) => log.FlowLogId,
  prefix: "fl",
  idFilter: "flow-log-id",
  filterField: "Filter",
});

const reason = "a flow log records the traffic until the resource that it logs is deleted";
const LOGGED: Reference<AwsClient, FlowLog> = {
  ids: ({ ResourceId }) => ResourceId,
  facts: (self, logged) => partOf(self, logged, { when: "after", implicit: true, volatile: true, reason }),
  filter: "resource-id",
};

export const flowLog = ec2Kind(onlyIfTagged(FLOW_LOGS), {
  name: "flow-log",
  summary: "A VPC flow log. What it has recorded stays",
  testedOn: "moto",
  ifUnlisted: "warn",
  terraform: ["aws_flow_log"],
  createdAt: ({ CreationTime }) => CreationTime,
  refs: {
    vpc: LOGGED,
    subnet: LOGGED,
    "network-interface": LOGGED,
    "log-group": {
      ids: ({ LogGroupName }) => LogGroupName,
      facts: (self, group) => goesBefore(self, group, AFTER_ITS_WRITER),
      search: false,
    },
  },
  delete: {
    ...deleteFlowLogs.goal(({ id }) => ({ FlowLogIds: [id] }), { FlowLogIds: [madeUp("fl")] }),
    // The call succeeds as a whole, and gives each failure in its reply.
    act: async ({ id }, context) =>
      deleteFlowLogs.failOn((await deleteFlowLogs.send(context, { FlowLogIds: [id] })).Unsuccessful?.[0]?.Error),
  },
});
