// The JSON protocols: a header names the action, and both bodies are JSON.
import type { ApiError } from "../errors.ts";
import { jsonFormat, schemaOf } from "./documents.ts";
import {
  EXPIRED,
  type Faults,
  FORBIDDEN,
  INTERNAL,
  operationOf,
  type Protocol,
  type Reply,
  type Sdk,
} from "./protocol.ts";

const FAULTS: Faults = {
  throttle: ["ThrottlingException", "Rate exceeded", 400],
  "server-error": ["InternalFailure", INTERNAL, 500],
  forbidden: ["AccessDeniedException", FORBIDDEN, 400],
  "expired-token": ["ExpiredTokenException", EXPIRED, 400],
};

/** For a service whose SDK is not installed, and whose members are all plain JSON. */
export function bareJsonProtocol(version: "1.0" | "1.1" = "1.0"): Protocol {
  const headers = { "content-type": `application/x-amz-json-${version}` };
  return {
    faults: FAULTS,
    actionOf: (request) => request.headers["x-amz-target"]?.split(".").at(-1) ?? "",
    decode: (_, { body }) => JSON.parse(body || "{}"),
    success: (_, output) => ({ status: 200, headers, body: JSON.stringify(output) }),
    failure({ code, message, status }: ApiError): Reply {
      return { status, headers, body: JSON.stringify({ __type: code, message }) };
    },
  };
}

export function jsonProtocol(sdk: Sdk, version: "1.0" | "1.1"): Protocol {
  const [bare, format] = [bareJsonProtocol(version), jsonFormat({ jsonName: false })];
  return {
    ...bare,
    decode: (action, { body }) => ({ ...format.read(schemaOf(operationOf(sdk, action).input), body || "{}") }),
    success(action, output, id) {
      const schema = schemaOf(operationOf(sdk, action).output);
      return { ...bare.success(action, {}, id), body: schema.isUnitSchema() ? "" : format.write(schema, output) };
    },
  };
}
