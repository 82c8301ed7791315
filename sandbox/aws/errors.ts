/** An error that the API answers with. */
export class ApiError extends Error {
  readonly code: string;
  readonly status: number;

  constructor(code: string, message: string, status = 400) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

/** An error that means "there is no such thing", whatever its code. */
export class NotFound extends ApiError {}

export function required<T>(value: T | undefined, parameter: string): T {
  if (value === undefined)
    throw new ApiError("MissingParameter", `The request must contain the parameter ${parameter}`);
  return value;
}

export function dependencyViolation(noun: string, id: string): ApiError {
  return new ApiError("DependencyViolation", `The ${noun} '${id}' has dependencies and cannot be deleted.`);
}
