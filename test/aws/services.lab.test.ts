// The kinds beyond EC2, through the built CLI on moto. Each outcome is read back from the service's own API.
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { CloudWatchLogs } from "@aws-sdk/client-cloudwatch-logs";
import { EC2 } from "@aws-sdk/client-ec2";
import { EFS } from "@aws-sdk/client-efs";
import { EventBridge } from "@aws-sdk/client-eventbridge";
import { IAM } from "@aws-sdk/client-iam";
import { Lambda } from "@aws-sdk/client-lambda";
import { RDS } from "@aws-sdk/client-rds";
import { Route53 } from "@aws-sdk/client-route-53";
import { S3 } from "@aws-sdk/client-s3";
import { SQS } from "@aws-sdk/client-sqs";
import { afterAll, expect, it } from "vitest";
import type { Plan } from "../../src/index.ts";
import { runCli } from "../support/cli.ts";
import { labEnv } from "../support/lab.ts";
import { motoRegion, STOCK_IMAGE, unique } from "./moto.ts";

const region = "eu-north-1";
const env: Record<string, string> = { ...labEnv("moto"), AWS_REGION: region };
const config = {
  region,
  endpoint: env.AWS_ENDPOINT_URL,
  credentials: { accessKeyId: "testing", secretAccessKey: "testing" },
};
const [iam, rds, efs, logs] = [new IAM(config), new RDS(config), new EFS(config), new CloudWatchLogs(config)];
const [lambda, events, dns] = [new Lambda(config), new EventBridge(config), new Route53(config)];
const [s3, sqs] = [new S3({ ...config, forcePathStyle: true }), new SQS({ ...config, useQueueUrlAsEndpoint: false })];
const moto = await motoRegion(region);
afterAll(moto.close);

async function cli(command: string, code: number, ...args: string[]) {
  const flags = command === "apply" ? ["--yes", "--timeout", "2m"] : ["--json"];
  const run = await runCli([command, ...args, ...flags, "--state-dir", moto.stateDir()], env);
  expect(run.code, run.stdout + run.stderr).toBe(code);
  return run.stdout + run.stderr;
}
const apply = (...args: string[]) => cli("apply", 0, ...args);
const blocked = async (...args: string[]) => JSON.parse(await cli("plan", 4, ...args)) as Plan;

/** The names of the reads that still find something. */
async function existing(reads: Record<string, () => Promise<unknown>>) {
  const found = await Promise.all(
    Object.entries(reads).map(([name, read]) =>
      read().then(
        (answer) => (answer === undefined ? [] : name),
        (error) => (/NotFound|NoSuch|DoesNotExist/.test(error.name) ? [] : Promise.reject(error)),
      ),
    ),
  );
  return found.flat();
}

const POLICY = JSON.stringify({
  Version: "2012-10-17",
  Statement: [{ Effect: "Allow", Action: "s3:Get*", Resource: "*" }],
});
const TRUST = JSON.stringify({
  Version: "2012-10-17",
  Statement: [{ Effect: "Allow", Action: "sts:AssumeRole", Principal: { Service: "lambda.amazonaws.com" } }],
});
const DATABASE = { DBInstanceClass: "db.t3.micro", MasterUsername: "root", MasterUserPassword: "not-a-secret" };

it("a bucket with an access point is refused, and keeps its objects", async () => {
  const Bucket = unique("reports");
  await s3.createBucket({ Bucket, CreateBucketConfiguration: { LocationConstraint: region } });
  await s3.putObject({ Bucket, Key: "q1", Body: "figures" });
  // moto takes the account from the start of the Host header, which `fetch` cannot set.
  const headers = {
    host: "123456789012.localhost",
    "content-type": "application/xml",
    authorization: `AWS4-HMAC-SHA256 Credential=testing/20250101/${region}/s3/aws4_request`,
  };
  const accessPoint = async (method: string, body?: string) => {
    const sent = request(`${config.endpoint}/v20180820/accesspoint/${Bucket}`, { method, headers }).end(body);
    const [reply] = await once(sent, "response");
    expect(reply.resume().statusCode).toBeLessThan(300);
  };
  await accessPoint("PUT", `<CreateAccessPointRequest><Bucket>${Bucket}</Bucket></CreateAccessPointRequest>`);
  expect(await cli("apply", 4, `aws:bucket/${Bucket}`)).toContain(`access point ${Bucket}`);
  expect((await s3.listObjectsV2({ Bucket })).KeyCount).toBe(1);
  await accessPoint("DELETE");
  await apply(`aws:bucket/${Bucket}`);
  expect(await existing({ bucket: () => s3.headBucket({ Bucket }) })).toEqual([]);
});

it("a role that ECS may assume is left by a tag though it was never used, and goes when it is named", async () => {
  const RoleName = unique("task");
  const AssumeRolePolicyDocument = TRUST.replace("lambda", "ecs-tasks");
  await iam.createRole({ RoleName, AssumeRolePolicyDocument, Tags: [{ Key: "job", Value: RoleName }] });
  const role = { role: () => iam.getRole({ RoleName }) };
  await cli("apply", 3, "aws:iam-role", "--tag", `job=${RoleName}`);
  expect(await existing(role)).toEqual(["role"]);
  await apply(`aws:iam-role/${RoleName}`);
  expect(await existing(role)).toEqual([]);
});

it("a tag takes what runs and leaves the data, and --include data then takes that", async () => {
  const name = unique("shop");
  const [tags, Tags] = [{ job: name }, [{ Key: "job", Value: name }]];
  const Role = (await iam.createRole({ RoleName: name, Path: "/a/", AssumeRolePolicyDocument: TRUST, Tags })).Role!.Arn;
  const PolicyArn = (await iam.createPolicy({ PolicyName: name, Path: "/a/", PolicyDocument: POLICY, Tags })).Policy!
    .Arn;
  await iam.createPolicyVersion({ PolicyArn, PolicyDocument: POLICY, SetAsDefault: true });
  await iam.attachRolePolicy({ RoleName: name, PolicyArn });
  await iam.putRolePolicy({ RoleName: name, PolicyName: "own", PolicyDocument: POLICY });
  await iam.createInstanceProfile({ InstanceProfileName: name });
  await iam.addRoleToInstanceProfile({ InstanceProfileName: name, RoleName: name });
  const { OpenIDConnectProviderArn } = await iam.createOpenIDConnectProvider({
    Url: `https://issuer.example/${name}`,
    ThumbprintList: ["a".repeat(40)],
    Tags,
  });
  await s3.createBucket({ Bucket: name });
  await s3.putBucketTagging({ Bucket: name, Tagging: { TagSet: Tags } });
  await s3.putBucketVersioning({ Bucket: name, VersioningConfiguration: { Status: "Enabled" } });
  for (const Key of ["a", "a", "b c+d&<é>%41", "bell\u0007"]) await s3.putObject({ Bucket: name, Key, Body: "text" });
  await s3.deleteObject({ Bucket: name, Key: "a" });
  await s3.createMultipartUpload({ Bucket: name, Key: "half" });
  const Code = { ImageUri: "123456789012.dkr.ecr.eu-north-1.amazonaws.com/shop:1" };
  await lambda.createFunction({ FunctionName: name, Role, Code, PackageType: "Image", Tags: tags });
  const logGroupName = `/aws/lambda/${name}`;
  await logs.createLogGroup({ logGroupName, tags });
  const { QueueUrl } = await sqs.createQueue({ QueueName: name, tags });
  const full = await sqs.createQueue({ QueueName: `${name}-full`, tags });
  await sqs.sendMessage({ QueueUrl: full.QueueUrl, MessageBody: "an order" });
  const queueArn = `arn:aws:sqs:${region}:123456789012:${name}`;
  const { UUID } = await lambda.createEventSourceMapping({ FunctionName: name, EventSourceArn: queueArn });
  await events.createEventBus({ Name: name });
  for (const EventBusName of ["default", name]) {
    await events.putRule({ Name: name, EventBusName, EventPattern: '{"source":["aws.ec2"]}', Tags });
    await events.putTargets({ Rule: name, EventBusName, Targets: [{ Id: "queue", Arn: queueArn }] });
  }
  const { FileSystemId } = await efs.createFileSystem({ CreationToken: name, Tags });
  await rds.createDBInstance({
    DBInstanceIdentifier: name,
    Engine: "postgres",
    AllocatedStorage: 20,
    ...DATABASE,
    Tags,
  });
  const aurora = { DBClusterIdentifier: name, Engine: "aurora-postgresql", Tags };
  await rds.createDBCluster({ ...aurora, MasterUsername: "root", MasterUserPassword: "not-a-secret" });
  await rds.createDBInstance({ ...aurora, DBInstanceIdentifier: `${name}-1`, DBInstanceClass: "db.t3.medium" });
  const data = {
    bucket: () => s3.headBucket({ Bucket: name }),
    logs: async () => (await logs.describeLogGroups({ logGroupNamePrefix: logGroupName })).logGroups![0],
    fullQueue: () => sqs.getQueueUrl({ QueueName: `${name}-full` }),
    fileSystem: () => efs.describeFileSystems({ FileSystemId }),
    database: () => rds.describeDBInstances({ DBInstanceIdentifier: name }),
    cluster: () => rds.describeDBClusters({ DBClusterIdentifier: name }),
    member: () => rds.describeDBInstances({ DBInstanceIdentifier: `${name}-1` }),
  };
  const all = {
    ...data,
    role: () => iam.getRole({ RoleName: name }),
    profile: () => iam.getInstanceProfile({ InstanceProfileName: name }),
    policy: () => iam.getPolicy({ PolicyArn }),
    provider: () => iam.getOpenIDConnectProvider({ OpenIDConnectProviderArn }),
    function: () => lambda.getFunction({ FunctionName: name }),
    mapping: async () =>
      (await lambda.listEventSourceMappings({})).EventSourceMappings!.find((each) => each.UUID === UUID),
    queue: () => sqs.getQueueAttributes({ QueueUrl, AttributeNames: ["All"] }),
    rule: () => events.describeRule({ Name: name }),
    ruleOnBus: () => events.describeRule({ Name: name, EventBusName: name }),
  };
  expect(await existing(all)).toEqual(Object.keys(all));

  expect(await apply("aws", "--tag", `job=${name}`)).toContain("--include data");
  expect(await existing(all)).toEqual(Object.keys(data));
  await apply("aws", "--tag", `job=${name}`, "--include", "data", "--snapshot-first");
  expect(await existing(all)).toEqual([]);
  const copies = await Promise.all([
    rds.describeDBSnapshots({ SnapshotType: "manual" }),
    rds.describeDBClusterSnapshots({}),
  ]);
  expect(
    copies[0].DBSnapshots!.filter((each) => each.DBSnapshotIdentifier!.startsWith(`teardown-${name}`)),
  ).toHaveLength(1);
  expect(
    copies[1].DBClusterSnapshots!.filter((each) => each.DBClusterSnapshotIdentifier!.startsWith(`teardown-${name}`)),
  ).toHaveLength(1);
});

it("a database blocks its VPC until it is asked for, and a file system outlives it", async () => {
  const name = unique("net");
  const { VpcId, subnets } = await moto.network();
  await rds.createDBSubnetGroup({ DBSubnetGroupName: name, DBSubnetGroupDescription: "test", SubnetIds: subnets });
  const own = { DBInstanceIdentifier: name, DBSubnetGroupName: name, DeletionProtection: true };
  await rds.createDBInstance({ ...own, Engine: "postgres", AllocatedStorage: 20, ...DATABASE });
  const { FileSystemId } = await efs.createFileSystem({ CreationToken: name });
  const { MountTargetId } = await efs.createMountTarget({ FileSystemId, SubnetId: subnets[0] });
  const { blockers } = await blocked(VpcId, "--cascade");
  expect(blockers).toContainEqual(
    expect.objectContaining({ code: "holds-data", address: `aws@${region}:db-instance/${name}` }),
  );
  await apply(VpcId, "--cascade", "--include", "data", "--unlock");
  const left = await existing({
    vpc: () => moto.ec2.describeVpcs({ VpcIds: [VpcId] }),
    database: () => rds.describeDBInstances({ DBInstanceIdentifier: name }),
    group: async () =>
      (await rds.describeDBSubnetGroups({})).DBSubnetGroups!.find((each) => each.DBSubnetGroupName === name),
    target: () => efs.describeMountTargets({ MountTargetId }),
    fileSystem: () => efs.describeFileSystems({ FileSystemId }),
  });
  expect(left).toEqual(["fileSystem"]);
});

it("a balancer takes the records that point at it, and a zone its delegation", async () => {
  const name = unique("dns");
  const { subnets } = await moto.network();
  const [balancer] = (await moto.elbv2.createLoadBalancer({ Name: name, Subnets: subnets })).LoadBalancers!;
  const zone = (Name: string) => dns.createHostedZone({ Name, CallerReference: Name });
  const [parent, child] = [await zone(`${name}.example.`), await zone(`sub.${name}.example.`)];
  const add = (HostedZoneId: string, ...sets: any[]) =>
    dns.changeResourceRecordSets({
      HostedZoneId,
      ChangeBatch: { Changes: sets.map((ResourceRecordSet) => ({ Action: "CREATE", ResourceRecordSet })) },
    });
  const plain = (host: string, Type: string, ...values: string[]) => ({
    Name: `${host}.${name}.example.`,
    Type,
    TTL: 60,
    ResourceRecords: values.map((Value) => ({ Value })),
  });
  const AliasTarget = { DNSName: `dualstack.${balancer!.DNSName}.`, HostedZoneId: "Z1", EvaluateTargetHealth: false };
  await add(
    parent.HostedZone!.Id!,
    { Name: `www.${name}.example.`, Type: "A", AliasTarget },
    plain("a-www", "TXT", '"heritage=external-dns,external-dns/owner=blue"'),
    plain("www", "TXT", '"verification"'),
    plain("*.apps", "CNAME", balancer!.DNSName!),
    plain("sub", "NS", ...child.DelegationSet!.NameServers!),
  );
  await add(child.HostedZone!.Id!, plain("mail.sub", "A", "192.0.2.1"));
  await apply(balancer!.LoadBalancerArn!, `aws:hosted-zone/sub.${name}.example`);
  const { ResourceRecordSets } = await dns.listResourceRecordSets({ HostedZoneId: parent.HostedZone!.Id });
  expect(ResourceRecordSets!.map(({ Name, Type }) => `${Name!.split(".")[0]} ${Type}`).sort()).toEqual([
    `${name} NS`,
    `${name} SOA`,
    "www TXT",
  ]);
  expect(await existing({ child: () => dns.getHostedZone({ Id: child.HostedZone!.Id }) })).toEqual([]);
});

it("a role is refused while an instance in another region runs as it", async () => {
  const name = unique("node");
  await iam.createRole({ RoleName: name, AssumeRolePolicyDocument: TRUST });
  const { InstanceProfile } = await iam.createInstanceProfile({ InstanceProfileName: name });
  await iam.addRoleToInstanceProfile({ InstanceProfileName: name, RoleName: name });
  const launch = { ImageId: STOCK_IMAGE, MinCount: 1, MaxCount: 1, IamInstanceProfile: { Arn: InstanceProfile!.Arn } };
  const [instance] = (await new EC2({ ...config, region: "ca-central-1" }).runInstances(launch)).Instances!;
  const user = `aws@ca-central-1:instance/${instance!.InstanceId}`;
  expect(await cli("apply", 4, `aws:iam-role/${name}`, "--cascade")).toContain(user);
  await apply(`aws:iam-role/${name}`, user);
  expect(await existing({ role: () => iam.getRole({ RoleName: name }) })).toEqual([]);
});

it("a Terraform state is no consent to empty its bucket", async () => {
  const name = unique("state");
  await s3.createBucket({ Bucket: name });
  await logs.createLogGroup({ logGroupName: name });
  const { QueueUrl } = await sqs.createQueue({ QueueName: name });
  const arn = (await iam.createPolicy({ PolicyName: name, PolicyDocument: POLICY })).Policy!.Arn;
  const values = {
    aws_s3_bucket: { id: name, region, force_destroy: true },
    aws_cloudwatch_log_group: { id: name, region },
    aws_sqs_queue: { id: QueueUrl, name, region },
    aws_iam_policy: { id: arn, arn },
  };
  const resources = Object.entries(values).map(([type, each]) => ({ mode: "managed", type, name: "it", values: each }));
  const path = join(mkdtempSync(join(process.env.HOME!, "tf-")), "state.json");
  writeFileSync(path, JSON.stringify({ format_version: "1.0", values: { root_module: { resources } } }));
  await apply("--from-terraform", path, `aws:log-group/${name}`);
  const left = await existing({
    bucket: () => s3.headBucket({ Bucket: name }),
    logs: async () => (await logs.describeLogGroups({ logGroupNamePrefix: name })).logGroups![0],
    queue: () => sqs.getQueueUrl({ QueueName: name }),
    policy: () => iam.getPolicy({ PolicyArn: arn }),
  });
  expect(left).toEqual(["bucket"]);
});
