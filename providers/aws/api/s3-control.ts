// The two calls that we make to S3 Control, whose own SDK would add 3 MB to the install. S3's client signs them, sends
// them and reads their errors, as it would for a list of buckets.
import { ListBucketsCommand } from "@aws-sdk/client-s3";

interface Input {
  readonly AccountId: string;
  readonly Bucket?: string;
  readonly ContinuationToken?: string;
}

export interface AccessPoint {
  readonly name: string;
  readonly buckets: readonly string[];
}

interface Output {
  readonly accessPoints?: AccessPoint[];
  readonly ContinuationToken?: string;
}

interface Request {
  hostname: string;
  path: string;
  query: Record<string, string>;
  readonly headers: Record<string, string>;
}

const S3_HOST = /^s3(?=(-fips)?\.(dualstack\.)?[a-z]+(-[a-z]+)+-\d+\.)/;

/** A custom endpoint serves both APIs, and keeps its host. */
function redirect(request: Request, path: string, { AccountId, Bucket, ContinuationToken }: Input): void {
  const hostname = request.hostname.replace(S3_HOST, `${AccountId}.s3-control`);
  request.headers.host = request.headers.host?.replace(request.hostname, hostname) ?? hostname;
  request.headers["x-amz-account-id"] = AccountId;
  request.hostname = hostname;
  request.path = `${request.path.replace(/\/$/, "")}/v20180820/${path}`;
  request.query = { ...(Bucket && { bucket: Bucket }), ...(ContinuationToken && { nextToken: ContinuationToken }) };
}

/** Neither a name nor a token has a character that XML escapes. */
function textsIn(xml: string, element: string): string[] {
  return [...xml.matchAll(new RegExp(`<${element}>(.+?)</${element}>`, "gs"))].map(([, text = ""]) => text);
}

function outputIn(xml: string): Output {
  const accessPoints = textsIn(xml, "AccessPoint").map((each) => ({
    name: textsIn(each, "Name")[0] ?? "",
    buckets: textsIn(each, "Bucket"),
  }));
  return { accessPoints, ContinuationToken: textsIn(xml, "NextToken")[0] };
}

abstract class ListCommand {
  readonly input: Input;
  protected abstract readonly path: string;

  constructor(input: Input) {
    this.input = input;
  }

  resolveMiddleware(...client: Parameters<ListBucketsCommand["resolveMiddleware"]>): () => Promise<{ output: Output }> {
    const carrier = new ListBucketsCommand({});
    carrier.middlewareStack.add(
      (next) => (call) => {
        redirect(call.request as Request, this.path, this.input);
        return next(call);
      },
      { step: "build", priority: "low" },
    );
    let xml = "";
    carrier.middlewareStack.add(
      (next) => async (call) => {
        const result = await next(call);
        xml = String((result.response as { body: Buffer }).body);
        return result;
      },
      { step: "deserialize", priority: "low" },
    );
    return async () => {
      const { output } = await carrier.resolveMiddleware(...client)({ input: {} });
      return { output: { ...output, ...outputIn(xml) } };
    };
  }
}

export class ListAccessPointsCommand extends ListCommand {
  protected readonly path = "accesspoint";
}

export class ListMultiRegionAccessPointsCommand extends ListCommand {
  protected readonly path = "mrap/instances";
}
