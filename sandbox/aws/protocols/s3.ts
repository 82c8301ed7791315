// S3's variant of REST-XML: the bucket comes before the route, and an error has no envelope.
import type { HttpRequest } from "../../../src/model/transport.ts";
import { INTERNAL, type Protocol, type Reply, type Sdk } from "./protocol.ts";
import { xmlReply } from "./query.ts";
import { escapeXml } from "./query-codec.ts";
import { restProtocol } from "./rest.ts";

const BUCKET_IN_HOST = /^(.+)\.(?:[^.]+\.invalid|s3\.[^.]+\.amazonaws\.com)$/;
/** The calls of S3 Control, for which there is no SDK to take a schema from, by their paths. */
const CONTROL: Readonly<Record<string, string>> = {
  "/v20180820/accesspoint": "ListAccessPoints",
  "/v20180820/mrap/instances": "ListMultiRegionAccessPoints",
};
const isControl = (action: string): boolean => Object.values(CONTROL).includes(action);

export interface AccessPoints {
  readonly points?: readonly { readonly name: string; readonly bucket: string }[];
}

function accessPointList(action: string, { points = [] }: AccessPoints): Reply {
  const isRegional = action === "ListAccessPoints";
  const items = points.map(({ name, bucket }) => {
    const own = `<Bucket>${bucket}</Bucket>`;
    return `<AccessPoint><Name>${name}</Name>${isRegional ? own : `<Regions><Region>${own}</Region></Regions>`}</AccessPoint>`;
  });
  const list = isRegional ? "AccessPointList" : "AccessPoints";
  return xmlReply(200, `<${action}Result><${list}>${items.join("")}</${list}></${action}Result>`);
}

/** Takes the bucket out of the host's name or the path. */
function split(request: HttpRequest): { Bucket: string | undefined; rest: HttpRequest } {
  const url = new URL(request.url);
  const hosted = BUCKET_IN_HOST.exec(url.hostname)?.[1];
  if (hosted) return { Bucket: hosted, rest: request };
  const [, first, ...others] = url.pathname.split("/");
  return { Bucket: first || undefined, rest: { ...request, url: `${url.origin}/${others.join("/")}${url.search}` } };
}

export function s3Protocol(sdk: Sdk, actions: Iterable<string>): Protocol {
  const rest = restProtocol(
    sdk,
    "xml",
    [...actions].filter((action) => !isControl(action)),
  );
  return {
    faults: {
      throttle: ["SlowDown", "Please reduce your request rate.", 503],
      "server-error": ["InternalError", INTERNAL, 500],
      forbidden: ["AccessDenied", "Access Denied", 403],
      "expired-token": ["ExpiredToken", "The provided token has expired.", 400],
    },
    actionOf(request) {
      const control = request.headers["x-amz-account-id"] && CONTROL[new URL(request.url).pathname];
      return control || rest.actionOf(split(request).rest);
    },
    decode(action, request) {
      if (isControl(action)) return { Bucket: new URL(request.url).searchParams.get("bucket") };
      const { Bucket, rest: inner } = split(request);
      return { ...rest.decode(action, inner), ...(Bucket && { Bucket }) };
    },
    success: (action, output, id) =>
      isControl(action) ? accessPointList(action, output) : rest.success(action, output, id),
    failure: ({ code, message, status }, id) =>
      xmlReply(
        status,
        `<Error><Code>${code}</Code><Message>${escapeXml(message)}</Message><RequestId>${id}</RequestId></Error>`,
      ),
  };
}
