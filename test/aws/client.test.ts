import { describe, expect, it, onTestFinished, vi } from "vitest";
import { ApiCall } from "../../providers/aws/api/call.ts";
import { refusal } from "../../providers/aws/api/errors.ts";
import { aws as provider } from "../../providers/aws/index.ts";
import { ec2 } from "../../providers/aws/services/ec2.ts";
import { createTeardown } from "../../src/index.ts";
import { TUNNELLED_HOST, tunnelTo } from "../support/tunnel.ts";
import { account, configured } from "./support.ts";

const KEYS = { AWS_ACCESS_KEY_ID: "from-env", AWS_SECRET_ACCESS_KEY: "secret", AWS_REGION: "eu-west-1" };

describe("settings", () => {
  it("come from the runtime's variables, not the process's", async () => {
    const aws = configured(KEYS);
    expect(await aws.identify()).toMatchObject({ id: "123456789012", scope: "eu-west-1", source: "AWS_ACCESS_KEY_ID" });
    expect(aws.sent[0]!.url).toBe("https://sts.eu-west-1.amazonaws.com/");
    expect(aws.sent[0]!.headers.authorization).toContain("Credential=from-env/");
  });

  it("come from a profile, whose keys are read again when they expire", async () => {
    const keys = (id: string) => `[prod]\r\naws_access_key_id = ${id} ; mine\r\naws_secret_access_key = secret\r\n`;
    const files = {
      "/home/.aws/config":
        "[profile prod]\nregion=ap-south-1\nservices=own\n[services own]\nec2 =\n  endpoint_url = https://ec2.invalid\n",
      "/home/.aws/credentials": keys("old"),
    };
    const aws = configured({ AWS_PROFILE: "prod" }, files);
    aws.world.wire.faults = ({ action }) => {
      if (action !== "DescribeKeyPairs" || aws.sent.length > 2) return undefined;
      files["/home/.aws/credentials"] = keys("new");
      return "expired-token";
    };
    await aws.plan({ targets: ["key-0123456789abcdef0"] });
    expect(aws.sent[1]!.headers.authorization).toMatch(/Credential=old\/\d+\/ap-south-1/);
    expect(aws.sent.at(-1)).toMatchObject({
      url: "https://ec2.invalid/",
      headers: { authorization: expect.stringContaining("=new/") },
    });
  });

  it.each([
    [{ AWS_REGION: "eu-west-1" }, {}, /No AWS credentials.*AWS_PROFILE/],
    [{ ...KEYS, AWS_REGION: "" }, {}, /Set AWS_REGION/],
    [{ ...KEYS, AWS_REGION: "eu-west-2a" }, {}, /not an AWS region, such as eu-west-2/],
    [{ ...KEYS, AWS_ENDPOINT_URL: "localhost:5000" }, {}, /AWS_ENDPOINT_URL.*not a URL/],
    [{ ...KEYS, AWS_CA_BUNDLE: "/ca.pem" }, {}, /\/ca.pem is missing/],
    [{ AWS_PROFILE: "prd" }, { "/home/.aws/config": "[profile prod]\n" }, /Did you mean "prod"/],
    [
      KEYS,
      { "/home/.aws/credentials": "[default]\nhunter2\n" },
      /^\/home\/.aws\/credentials:2: expected \[section\], or key = value for a new key.$/,
    ],
  ])("that are wrong say how, and send nothing (%#)", async (env, files, message) => {
    const aws = configured(env, files);
    await expect(aws.identify()).rejects.toThrow(message);
    expect(aws.sent).toEqual([]);
  });

  it("leave the process's variables as they were", async () => {
    const name = "AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED";
    delete process.env[name];
    await configured(KEYS).identify();
    expect(process.env[name]).toBeUndefined();
    process.env[name] = "true";
  });
});

it("tunnels through HTTPS_PROXY, which sees no signature, and trusts AWS_CA_BUNDLE behind it", async () => {
  const result = "<GetCallerIdentityResult><Account>123456789012</Account></GetCallerIdentityResult>";
  const reply = `<GetCallerIdentityResponse>${result}</GetCallerIdentityResponse>`;
  const { ca, proxy, tunnels, received } = await tunnelTo(reply);
  const env = { ...KEYS, HTTPS_PROXY: proxy, AWS_CA_BUNDLE: "/ca.pem", AWS_ENDPOINT_URL: `https://${TUNNELLED_HOST}` };
  const readFile = (path: string) => (path === "/ca.pem" ? ca : undefined);
  expect((await createTeardown({ providers: [provider()], env, readFile }).identify("aws")).id).toBe("123456789012");
  expect(tunnels).toMatchObject([
    { url: `${TUNNELLED_HOST}:443`, headers: { "proxy-authorization": `Basic ${btoa("sre:hunter2")}` } },
  ]);
  expect([tunnels[0]?.headers.authorization, received[0]?.["proxy-authorization"]]).toEqual([undefined, undefined]);
  expect(received[0]?.authorization).toContain("Credential=from-env/");
});

describe("a reply", () => {
  it.each([
    [200, "<html><body>Please sign in</body></html>"],
    [200, "<DescribeVolumesResponse><requestId>1</requestId>"],
    [404, "<html>InvalidVolume.NotFound</html>"],
  ])("that is not AWS's own is never taken for an empty list (%#)", async (status, body) => {
    const aws = configured(KEYS, {}, (request) =>
      request.body?.includes("DescribeVolumes") ? { status, headers: {}, body } : undefined,
    );
    await expect(aws.plan({ targets: [aws.cloud.build.volume()] })).rejects.toThrow(/not as AWS does/);
  });

  it("about a bad signature does not repeat the session token", () => {
    expect(
      refusal(new ApiCall(ec2.declaration, "DescribeVpcs"), "SignatureDoesNotMatch", "x-amz-security-token:hunter2")
        .message,
    ).not.toContain("hunter2");
  });

  it.each([
    ["DeleteVolume", "RequestLimitExceeded", "", 503, "throttled"],
    ["DeleteLoadBalancer", "Throttling", "Rate exceeded", 400, "throttled"],
    ["CreateTags", "TagLimitExceeded", "", 400, "fatal"],
    ["DeleteVolume", "InternalError", "", 500, "transient"],
    ["DeleteVolume", "UnauthorizedOperation", "", 403, "forbidden"],
    ["DeleteVolume", "AuthFailure", "", 401, "unauthenticated"],
    ["ReleaseAddress", "AuthFailure", "", 400, "blocked"],
    ["DeleteNetworkInterface", "InvalidParameterValue", "eni-1 is currently in use", 400, "blocked"],
    ["DetachVolume", "IncorrectState", "vol-1 is in the 'available' state", 400, "gone"],
    ["DeleteNatGateway", "NatGatewayNotFound", "", 400, "gone"],
  ])("to %s of %s has the right class", (action, code, message, status, errorClass) => {
    expect(refusal(new ApiCall(ec2.declaration, action), code, message, status).errorClass).toBe(errorClass);
  });
});

it("the same seed gives the same calls at the same times", async () => {
  const run = async () => {
    const aws = account({}, { timeScale: 0.05 });
    await aws.run({ targets: [aws.build.instance()] });
    return aws.world.wire.log;
  };
  expect(await run()).toEqual(await run());
});

it.each([400_000, -400_000])("a signature is made again by AWS's clock if ours is off by %i ms", async (skewMs) => {
  const aws = configured(KEYS, {}, ({ url, headers }) => {
    const now = aws.world.clock.now();
    const signedAt = Date.parse(headers["x-amz-date"]!.replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"));
    if (Math.abs(signedAt - now) <= 300_000) return undefined;
    const body = url.includes("//ec2.")
      ? "<Response><Errors><Error><Code>AuthFailure</Code><Message>No.</Message></Error></Errors></Response>"
      : "<ErrorResponse><Error><Code>SignatureDoesNotMatch</Code><Message>Expired.</Message></Error></ErrorResponse>";
    return { status: 403, headers: { date: new Date(now).toUTCString() }, body };
  });
  const clock = vi.spyOn(Date, "now").mockImplementation(() => aws.world.clock.now() + skewMs);
  onTestFinished(() => clock.mockRestore());
  const { result, vanished } = await aws.run({ targets: [aws.cloud.addressOf(aws.cloud.build.volume())] });
  expect([result.outcome, vanished.length]).toEqual(["done", 1]);
});
