import { describe, expect, it } from "vitest";
import { keysInSecret } from "../../providers/aws/operator/index.ts";
import { contextInSecret } from "../../providers/kubernetes/operator/index.ts";
import { cloudInSecret } from "../../providers/openstack/operator/index.ts";
import { PASSWORD } from "../../sandbox/openstack/api/keystone.ts";
import { endpointGuard } from "../../src/controller/credentials/endpoints.ts";
import { annotated, CLUSTER_API, conditionOn, LABEL, noteOn, OPENSHIFT, vouchedFor } from "./machines.ts";
import { backedBy, cloudSecret, clusterManifest, infrastructure, openStackCluster, secret } from "./objects.ts";
import { loginOf, OWN_LOGINS, operatorSandbox } from "./sandbox.ts";

describe("a Machine on OpenStack", () => {
  function withCluster(identityRef?: object) {
    const box = operatorSandbox(CLUSTER_API);
    const { server } = box.server("worker");
    for (const object of [clusterManifest("fleet"), openStackCluster("fleet", identityRef)]) box.put(object);
    const extra = backedBy("OpenStackMachine", "worker");
    const machine = box.machine("fleet/worker", `openstack:///${server.id}`, undefined, extra);
    return { box, machine, phase: () => noteOn(machine.object, "phase") };
  }

  it("says that its Secret is out of date, and is deleted once that is rotated", async () => {
    const { box, machine, phase } = withCluster();
    box.put(cloudSecret("fleet", { ...loginOf("sandbox"), password: "expired" }));
    const replica = box.start(OWN_LOGINS);
    await box.until(() => conditionOn(machine.object), 5);
    expect(conditionOn(machine.object)).toMatchObject({ status: "False", reason: "CloudError" });
    expect([noteOn(machine.object, "message"), box.events()]).toEqual([
      expect.stringContaining("the Secret fleet/cloud"),
      ["worker CloudError"],
    ]);
    box.put(cloudSecret("fleet", loginOf("sandbox")));
    machine.reach("pre-terminate");
    await box.until(() => phase() === "Done");
    expect(box.left("worker")).not.toContain("worker");
    expect(JSON.stringify([replica.logs, machine.object])).not.toContain(PASSWORD);
  });

  it.each([
    ["is missing", undefined, /does not exist/],
    ["is of another project", loginOf("sandbox-other"), /was not found in .*project sandbox-other/],
    ["names another endpoint", { ...loginOf("sandbox"), auth_url: "https://openstack.invalid:1" }, /--allow-endpoint/],
  ])("whose Secret %s never uses the operator's login", async (_, auth, why) => {
    const { box, machine } = withCluster();
    if (auth) box.put(cloudSecret("fleet", auth));
    await machine.patch(CLUSTER_API.otherHook({}, "teardown", true));
    machine.reach("pre-terminate");
    box.start({ ...OWN_LOGINS, allow: ["openstack"] });
    await box.wait(5);
    expect([noteOn(machine.object, "message"), box.changes()]).toEqual([expect.stringMatching(why), []]);
  });

  it("prefers its OpenStackMachine's identityRef to its cluster's", async () => {
    const { box, phase } = withCluster({ name: "missing", cloudName: "own" });
    box.put(
      infrastructure("OpenStackMachine", "fleet", "worker", { identityRef: { name: "cloud", cloudName: "own" } }),
    );
    box.put(cloudSecret("fleet", loginOf("sandbox")));
    box.start(OWN_LOGINS);
    await box.until(() => phase() === "Hooked", 5);
  });

  it.each([
    ["fleet", "Hooked"],
    ["other", "Refused"],
  ])("under a cluster identity for the namespace %s is %s", async (allowed, expected) => {
    const { box, phase } = withCluster({ type: "ClusterIdentity", name: "shared", cloudName: "own" });
    box.cluster.edit("namespaces", "fleet", ({ metadata }) => Object.assign(metadata, { labels: { team: "fleet" } }));
    const secretRef = { namespace: "capo", name: "cloud" };
    const namespaceSelector = { matchExpressions: [{ key: "team", operator: "In", values: [allowed] }] };
    box.put(infrastructure("OpenStackClusterIdentity", undefined, "shared", { secretRef, namespaceSelector }));
    box.put(cloudSecret("capo", loginOf("sandbox")));
    box.start(OWN_LOGINS);
    await box.until(phase, 5);
    expect(phase()).toBe(expected);
  });
});

it.each([
  [undefined, "Hooked"],
  ["elsewhere", "Refused"],
])("an OpenShift Machine whose cloudsSecret is in the namespace %s is %s", async (namespace, expected) => {
  const box = operatorSandbox(OPENSHIFT);
  for (const each of ["fleet", "elsewhere"]) box.put(cloudSecret(each, loginOf("sandbox")));
  const value = { kind: "OpenstackProviderSpec", cloudName: "own", cloudsSecret: { name: "cloud", namespace } };
  const providerID = `openstack:///${box.server("worker").server.id}`;
  const machine = box.machine("fleet/worker", providerID, undefined, { spec: { providerSpec: { value } } });
  box.start(OWN_LOGINS);
  await box.until(() => noteOn(machine.object, "phase"), 5);
  expect(noteOn(machine.object, "phase")).toBe(expected);
});

it.each([
  ["Static", {}, "Hooked"],
  ["Static", { list: ["fleet"] }, "Hooked"],
  ["Static", { list: ["other"], selector: {} }, "Refused"],
  ["Static", { list: [] }, "Refused"],
  ["Static", undefined, "Refused"],
  // The operator's own login stands in for the controller's, and needs --allow.
  ["Controller", {}, "Refused"],
])("a Machine under an AWSCluster%sIdentity that allows %j is %s", async (type, allowedNamespaces, expected) => {
  const box = operatorSandbox(CLUSTER_API);
  const identityRef = { kind: `AWSCluster${type}Identity`, name: "default" };
  box.put(clusterManifest("fleet", "AWSCluster"));
  box.put(infrastructure("AWSCluster", "fleet", "blue", { region: "eu-west-1", identityRef }));
  box.put(infrastructure(identityRef.kind, undefined, "default", { allowedNamespaces, secretRef: "keys" }));
  box.put(secret("capa-system", "keys", { AccessKeyID: "AKIAFLEET", SecretAccessKey: "secret" }));
  const providerID = `aws:///eu-west-1a/${box.account.build.instance({ tags: vouchedFor("fleet") })}`;
  const machine = box.machine("fleet/worker", providerID, undefined, backedBy("AWSMachine", "worker"));
  const signers = new Set<string | undefined>();
  box.start(OWN_LOGINS).cutOff = ({ url, headers }) => {
    if (url.includes("aws.invalid")) signers.add(/Credential=(\w+)/.exec(headers.authorization ?? "")?.[1]);
    return false;
  };
  await box.until(() => noteOn(machine.object, "phase"), 10);
  expect([noteOn(machine.object, "phase"), [...signers]]).toEqual([
    expected,
    expected === "Hooked" ? ["AKIAFLEET"] : [],
  ]);
});

it("a Machine whose Secret went with its namespace stops, and its advice releases it even in mid-run", async () => {
  const box = operatorSandbox(CLUSTER_API);
  for (const object of [clusterManifest("fleet"), openStackCluster("fleet")]) box.put(object);
  const { type, key } = box.put(cloudSecret("fleet", loginOf("sandbox")));
  const providerID = `openstack:///${box.server("worker").server.id}`;
  const machine = box.machine("fleet/worker", providerID, undefined, backedBy("OpenStackMachine", "worker"));
  box.start(OWN_LOGINS);
  await box.until(() => noteOn(machine.object, "phase") === "Hooked", 10);
  machine.reach("pre-terminate");
  await box.until(() => noteOn(machine.object, "state"), 10);
  box.cluster.delete(type, key);
  await box.until(() => noteOn(machine.object, "phase") === "Refused", 30);
  expect(noteOn(machine.object, "message")).toMatch(/does not exist.*remove the label \S+ and any annotation \S+state/);
  await machine.patch({ metadata: { ...annotated({ state: null }).metadata, labels: { [LABEL]: null } } });
  await box.until(() => CLUSTER_API.hooksOf(machine.object).length === 0, 5);
});

it("a region cannot name one of the operator's own profiles", async () => {
  const box = operatorSandbox(CLUSTER_API);
  const identityRef = { kind: "AWSClusterStaticIdentity", name: "default" };
  box.put(clusterManifest("fleet", "AWSCluster"));
  box.put(infrastructure("AWSCluster", "fleet", "blue", { region: "default+eu-west-1", identityRef }));
  box.put(infrastructure(identityRef.kind, undefined, "default", { allowedNamespaces: {}, secretRef: "keys" }));
  box.put(secret("capa-system", "keys", { AccessKeyID: "AKIAFLEET", SecretAccessKey: "secret" }));
  const machine = box.machine("fleet/worker", undefined, undefined, backedBy("AWSMachine", "worker"));
  box.start(OWN_LOGINS);
  await box.until(() => noteOn(machine.object, "phase"), 10);
  expect([noteOn(machine.object, "message"), box.world.wire.log.filter(({ cloud }) => cloud === "aws")]).toEqual([
    expect.stringContaining("is not an AWS region"),
    [],
  ]);
});

it("assumes an AWSClusterRoleIdentity's role with its source identity's keys, and its limits", async () => {
  const box = operatorSandbox(CLUSTER_API);
  const [role, source] = ["Role", "Static"].map((type) => ({ kind: `AWSCluster${type}Identity`, name: "fleet" }));
  const limits = { roleARN: "arn:aws:iam::123456789012:role/fleet", externalID: "outer", inlinePolicy: "{}" };
  box.put(clusterManifest("fleet", "AWSCluster"));
  box.put(infrastructure("AWSCluster", "fleet", "blue", { region: "eu-west-1", identityRef: role }));
  box.put(
    infrastructure(role!.kind, undefined, "fleet", { allowedNamespaces: {}, sourceIdentityRef: source, ...limits }),
  );
  box.put(infrastructure(source!.kind, undefined, "fleet", { allowedNamespaces: {}, secretRef: "keys" }));
  box.put(secret("capa-system", "keys", { AccessKeyID: "AKIAFLEET", SecretAccessKey: "secret" }));
  const providerID = `aws:///eu-west-1a/${box.account.build.instance({ tags: vouchedFor("fleet") })}`;
  const machine = box.machine("fleet/worker", providerID, undefined, backedBy("AWSMachine", "worker"));
  const asked: object[] = [];
  const signers = new Set<string | undefined>();
  const issued = "<Credentials><AccessKeyId>ASIAROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey></Credentials>";
  box.start(OWN_LOGINS).answer = ({ url, headers, body }) => {
    if (!url.includes("aws.invalid")) return undefined;
    const [form, signer] = [new URLSearchParams(`${body}`), /Credential=(\w+)/.exec(headers.authorization ?? "")?.[1]];
    if (form.get("Action") !== "AssumeRole") return void signers.add(signer);
    asked.push({ ...Object.fromEntries(form), signer });
    return `<AssumeRoleResponse><AssumeRoleResult>${issued}</AssumeRoleResult></AssumeRoleResponse>`;
  };
  await box.until(() => noteOn(machine.object, "phase") === "Hooked", 10);
  expect([asked[0], [...signers]]).toMatchObject([
    { RoleArn: limits.roleARN, ExternalId: "outer", Policy: "{}", signer: "AKIAFLEET" },
    ["ASIAROLE"],
  ]);
});

describe("a Secret supplies only a login", () => {
  const cloud = (more: object, data = {}) =>
    cloudInSecret(
      { "clouds.yaml": JSON.stringify({ clouds: { own: { auth: loginOf("a"), ...more } } }), ...data },
      "own",
      undefined,
      "It",
    );

  it.each([
    [{ cert: "/sandbox/client.pem" }, {}],
    [{ "compute-endpoint-override": "https://nova.invalid" }, {}],
    [{ auth_type: "v3oidcpassword" }, {}],
    [{}, { cacert: "/sandbox/ca.pem" }],
  ])("and not OpenStack's %j %j", (more, data) => {
    expect(() => cloud(more, data)).toThrow(/^It (sets|has)/);
  });

  it("and the path of a node's CA is dropped, as OpenShift has one", () => {
    expect(JSON.stringify(cloud({ cacert: "/sandbox/ca.pem", profile: "other" }).cloud)).not.toMatch(/ca\.pem|profile/);
  });

  it.each(["credential_process", "web_identity_token_file", "endpoint_url"])("and not AWS's %s", (key) => {
    const keys = "[default]\naws_access_key_id = AKIA\naws_secret_access_key = secret\n";
    expect(keysInSecret({ credentials: keys }, "It").accessKeyId).toBe("AKIA");
    expect(() => keysInSecret({ credentials: `${keys}${key} = x` }, "It")).toThrow(key);
  });

  it.each([
    [{}, { exec: { command: "true" } }],
    [{}, { tokenFile: "token" }],
    [{}, { "client-key": "key.pem" }],
    [{}, { "auth-provider": { name: "oidc" } }],
    [{ "certificate-authority": "ca.pem" }, {}],
    [{ "proxy-url": "http://proxy.invalid" }, {}],
  ])("and not a kubeconfig's %j %j", (cluster, user) => {
    const value = JSON.stringify({
      "current-context": "a",
      contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
      clusters: [{ name: "a", cluster: { server: "https://api.invalid", ...cluster } }],
      users: [{ name: "a", user }],
    });
    expect(() => contextInSecret({ value }, "blue", "It")).toThrow(/^It sets/);
  });
});

it.each([
  ["https://a.invalid:5000", "https://a.invalid:5000/v3", true],
  ["https://a.invalid:5000", "http://a.invalid:5000/v3", false],
  ["https://a.invalid", "https://a.invalid.b.invalid", false],
  ["https://a.invalid", "https://a.invalid@b.invalid", false],
  ["https://a.invalid/identity", "https://a.invalid/identity-2", false],
  ["https://a.invalid/identity", "https://a.invalid/identity/..%2fother", false],
  ["https://*.a.invalid:6443", "https://x.y.a.invalid:6443", true],
  ["https://*.a.invalid:6443", "https://xa.invalid:6443", false],
  ["203.0.113.0/24", "https://203.0.113.9:6443", true],
  ["203.0.113.0/24", "https://198.51.100.9:6443", false],
  ["2001:db8::/32", "https://[2001:db8::1]:6443", true],
])("--allow-endpoint %s allows %s: %s", (allowed, url, isAllowed) => {
  const check = () => endpointGuard([allowed])(new URL(url), "It");
  if (isAllowed) expect(check).not.toThrow();
  else expect(check).toThrow(/may not contact/);
});
