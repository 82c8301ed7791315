// S3's variant of REST-XML: the bucket comes before the route, and an error has no envelope.
import type { HttpRequest } from "../../../src/model/transport.ts";
import { INTERNAL, type Protocol, type Reply, type Sdk } from "./protocol.ts";
import { xmlReply } from "./query.ts";
import { escapeXml } from "./query-codec.ts";
import { restProtocol } from "./rest.ts";

const BUCKET_IN_HOST = /^(.+)\.(?:[^.]+\.invalid|s3\.[^.]+\.amazonaws\.com)$/;
/** The one call of S3 Control, for which there is no SDK to take a schema from. */
const LIST_ACCESS_POINTS = "ListAccessPoints";

function accessPointList({ names = [] }: { names?: string[] }): Reply {
  const items = names.map((name) => `<AccessPoint><Name>${name}</Name></AccessPoint>`).join("");
  return xmlReply(200, `<ListAccessPointsResult><AccessPointList>${items}</AccessPointList></ListAccessPointsResult>`);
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
    [...actions].filter((action) => action !== LIST_ACCESS_POINTS),
  );
  return {
    faults: {
      throttle: ["SlowDown", "Please reduce your request rate.", 503],
      "server-error": ["InternalError", INTERNAL, 500],
      forbidden: ["AccessDenied", "Access Denied", 403],
      "expired-token": ["ExpiredToken", "The provided token has expired.", 400],
    },
    actionOf(request) {
      const isControl =
        new URL(request.url).pathname === "/v20180820/accesspoint" && request.headers["x-amz-account-id"];
      return isControl ? LIST_ACCESS_POINTS : rest.actionOf(split(request).rest);
    },
    decode(action, request) {
      if (action === LIST_ACCESS_POINTS) return { Bucket: new URL(request.url).searchParams.get("bucket") };
      const { Bucket, rest: inner } = split(request);
      return { ...rest.decode(action, inner), ...(Bucket && { Bucket }) };
    },
    success: (action, output, id) =>
      action === LIST_ACCESS_POINTS ? accessPointList(output) : rest.success(action, output, id),
    failure: ({ code, message, status }, id) =>
      xmlReply(
        status,
        `<Error><Code>${code}</Code><Message>${escapeXml(message)}</Message><RequestId>${id}</RequestId></Error>`,
      ),
  };
}
