import type { LaunchTemplate } from "@aws-sdk/client-ec2";
import { defineKind, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { orGap, together } from "../facts.ts";
import { byIdCall } from "../goals.ts";
import { TEMPLATES } from "../listings.ts";
import { usersAmong } from "../occupants.ts";
import { basics, each, ec2Records } from "../records.ts";
import { allScalingGroups } from "./auto-scaling-group.ts";
import { visibleFleets } from "./fleet.ts";

function toTemplate(template: LaunchTemplate, context: AwsContext): Resource<LaunchTemplate> {
  const own = basics("launch-template", template.LaunchTemplateId, template, context);
  return { ...own, name: template.LaunchTemplateName, raw: template };
}

export const launchTemplate = defineKind<AwsClient, LaunchTemplate>({
  name: "launch-template",
  summary: "A launch template, with all its versions",
  testedOn: "moto",
  ...ec2Records(TEMPLATES, each(toTemplate), "launch-template-name"),
  inspect: (templates, context) =>
    together(
      orGap("Auto Scaling groups", templates, context, usersAmong(templates, allScalingGroups(context))),
      usersAmong(templates, visibleFleets(context)),
    ),
  goals: { deleted: byIdCall("DeleteLaunchTemplate", "LaunchTemplateId", "lt") },
});
