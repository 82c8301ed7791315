import { type Case, IMAGE, outcome, where } from "./account.ts";

export const serviceCases: Case[] = [
  {
    name: "STS says whose account it is",
    run: async ({ sts }) => ({ account: (await sts.getCallerIdentity({})).Account }),
    aws: { account: "123456789012" },
  },
  {
    name: "a balancer holds its target group, can be protected, and leaves interfaces behind for a while",
    async run(account) {
      const { balancing, ec2, name: Name } = account;
      const VpcId = await account.vpc();
      const Subnets = [await account.subnet(VpcId, "a"), await account.subnet(VpcId, "b")];
      const Tags = [{ Key: "team", Value: "web" }];
      const { LoadBalancerArn } = (await balancing.createLoadBalancer({ Name, Subnets, Tags })).LoadBalancers![0]!;
      const { TargetGroupArn } = (await balancing.createTargetGroup({ Name, VpcId, Protocol: "HTTP", Port: 80 }))
        .TargetGroups![0]!;
      await balancing.createListener({
        LoadBalancerArn,
        Protocol: "HTTP",
        Port: 80,
        DefaultActions: [{ Type: "forward", TargetGroupArn }],
      });
      const protect = (Value: string) =>
        balancing.modifyLoadBalancerAttributes({
          LoadBalancerArn,
          Attributes: [{ Key: "deletion_protection.enabled", Value }],
        });
      const remove = () => outcome(balancing.deleteLoadBalancer({ LoadBalancerArn }));
      const interfaces = async () =>
        (await ec2.describeNetworkInterfaces(where("vpc-id", VpcId))).NetworkInterfaces!.length;
      const tags = (await balancing.describeTags({ ResourceArns: [LoadBalancerArn!] })).TagDescriptions![0]!.Tags;
      const groupEarly = await outcome(balancing.deleteTargetGroup({ TargetGroupArn }));
      await protect("true");
      const whileProtected = await remove();
      await outcome(protect("false"));
      await remove();
      const lingering = await interfaces();
      await account.settle();
      return {
        tags,
        groupEarly,
        whileProtected,
        lingering,
        left: await interfaces(),
        read: await outcome(balancing.describeLoadBalancers({ LoadBalancerArns: [LoadBalancerArn!] })),
        again: await remove(),
        group: await outcome(balancing.deleteTargetGroup({ TargetGroupArn })),
      };
    },
    aws: {
      tags: [{ Key: "team", Value: "web" }],
      groupEarly: "ResourceInUseException",
      whileProtected: "OperationNotPermittedException",
      lingering: 2,
      left: 0,
      read: "LoadBalancerNotFoundException",
      again: "ok",
      group: "ok",
    },
    motoLenient: { whileProtected: "ok", lingering: 0 },
  },
  {
    name: "a classic balancer is read by name, and deleting it twice is no error",
    async run(account) {
      const { classic, name: LoadBalancerName } = account;
      const vpc = await account.vpc();
      const Listeners = [{ Protocol: "tcp", LoadBalancerPort: 80, InstancePort: 80 }];
      await classic.createLoadBalancer({
        LoadBalancerName,
        Listeners,
        Subnets: [await account.subnet(vpc)],
        SecurityGroups: [await account.group(vpc)],
      });
      const read = () => classic.describeLoadBalancers({ LoadBalancerNames: [LoadBalancerName] });
      const inVpc = (await read()).LoadBalancerDescriptions![0]!.VPCId === vpc;
      await classic.deleteLoadBalancer({ LoadBalancerName });
      return {
        inVpc,
        read: await outcome(read()),
        again: await outcome(classic.deleteLoadBalancer({ LoadBalancerName })),
      };
    },
    aws: { inVpc: true, read: "AccessPointNotFoundException", again: "ok" },
  },
  {
    name: "an Auto Scaling group replaces its instances until it is deleted, and takes them with it",
    async run(account) {
      const { scaling, ec2, name: AutoScalingGroupName } = account;
      const subnet = await account.subnet();
      const template = await ec2.createLaunchTemplate({
        LaunchTemplateName: account.name,
        LaunchTemplateData: { ImageId: IMAGE, InstanceType: "m5.large" },
      });
      const { LaunchTemplateId } = template.LaunchTemplate!;
      account.later(() => ec2.deleteLaunchTemplate({ LaunchTemplateId }));
      account.later(async () => {
        const { NetworkInterfaces } = await ec2.describeNetworkInterfaces(where("subnet-id", subnet));
        for (const { NetworkInterfaceId } of NetworkInterfaces!)
          await ec2.deleteNetworkInterface({ NetworkInterfaceId });
      });
      await scaling.createAutoScalingGroup({
        AutoScalingGroupName,
        MinSize: 1,
        MaxSize: 1,
        VPCZoneIdentifier: subnet,
        LaunchTemplate: { LaunchTemplateId, Version: "$Latest" },
      });
      const running = async () => {
        const { Reservations } = await ec2.describeInstances(
          where("tag:aws:autoscaling:groupName", AutoScalingGroupName),
        );
        return Reservations!
          .flatMap((each) => each.Instances!)
          .filter((each) => each.State!.Name === "running")
          .map((each) => each.InstanceId!);
      };
      const listed = async () =>
        (await scaling.describeAutoScalingGroups({ AutoScalingGroupNames: [AutoScalingGroupName] })).AutoScalingGroups!;
      const first = await running();
      await ec2.terminateInstances({ InstanceIds: first });
      await account.settle();
      const replacements = (await running()).filter((id) => !first.includes(id)).length;
      const gently = await outcome(scaling.deleteAutoScalingGroup({ AutoScalingGroupName }));
      await outcome(scaling.deleteAutoScalingGroup({ AutoScalingGroupName, ForceDelete: true }));
      const next = (await listed())[0]?.Status ?? "absent";
      await account.settle();
      return { replacements, gently, next, groups: (await listed()).length, instances: (await running()).length };
    },
    aws: { replacements: 1, gently: "ResourceInUseFault", next: "Delete in progress", groups: 0, instances: 0 },
    motoLenient: { gently: "ok", next: "absent" },
  },
];
