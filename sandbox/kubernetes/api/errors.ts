import { qualifiedName, type ResourceType } from "../catalog.ts";

/** A failure that the API reports as a Status. */
export class ApiError extends Error {
  readonly code: number;
  readonly reason: string;
  readonly details: object | undefined;

  constructor(code: number, reason: string, message: string, details?: object) {
    super(message);
    this.code = code;
    this.reason = reason;
    this.details = details;
  }

  toStatus(metadata: object = {}): object {
    const { message, reason, details, code } = this;
    const head = { kind: "Status", apiVersion: "v1", metadata, status: "Failure" };
    return { ...head, message, reason: reason || undefined, details, code };
  }
}

export function detailsOf(type: ResourceType, name: string): object {
  return { name, group: type.group || undefined, kind: type.plural };
}

export function notFound(type: ResourceType, name: string): ApiError {
  return new ApiError(404, "NotFound", `${qualifiedName(type)} "${name}" not found`, detailsOf(type, name));
}

/** The path names nothing that is served, which says nothing about any object. */
export function noSuchPath(): ApiError {
  return new ApiError(404, "NotFound", "the server could not find the requested resource", {});
}

export function conflict(type: ResourceType, name: string, why: string): ApiError {
  const message = `Operation cannot be fulfilled on ${qualifiedName(type)} "${name}": ${why}`;
  return new ApiError(409, "Conflict", message, detailsOf(type, name));
}

export function forbidden(type: ResourceType, name: string, why: string, causes?: readonly object[]): ApiError {
  const subject = name ? `${qualifiedName(type)} "${name}"` : qualifiedName(type);
  return new ApiError(403, "Forbidden", `${subject} is forbidden: ${why}`, { ...detailsOf(type, name), causes });
}

export function invalid(type: ResourceType, name: string, field: string, why: string): ApiError {
  const details = { name, kind: type.kind, causes: [{ message: why, field }] };
  return new ApiError(422, "Invalid", `${type.kind} "${name}" is invalid: ${field}: ${why}`, details);
}

export function badRequest(message: string): ApiError {
  return new ApiError(400, "BadRequest", message);
}
