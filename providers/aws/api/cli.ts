import { command, GLOBAL_SCOPE, splitLogin } from "../../../src/model/index.ts";

function kebab(name: string): string {
  return name.replace(/(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2}|Id)/g, "-").toLowerCase();
}

function optionWords(name: string, value: unknown): string[] {
  const option = `--${kebab(name)}`;
  if (value === undefined) return [];
  if (typeof value === "boolean") return [value ? option : `--no-${kebab(name)}`];
  if (typeof value === "string") return value.startsWith("-") ? [`${option}=${value}`] : [option, value];
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return [option, ...value];
  return [option, JSON.stringify(value)];
}

/** A call with the AWS CLI, whose names follow from the API's. */
export function awsCommand(service: string, action: string, input: object, scope: string): string[] {
  const options = Object.entries(input).flatMap(([name, value]) => optionWords(name, value));
  const { login, place } = splitLogin(scope);
  const where = [...(place === GLOBAL_SCOPE ? [] : ["--region", place]), ...optionWords("Profile", login)];
  return ["aws", service, kebab(action), ...options, ...where];
}

/** The same as text, for a call that we only advise. */
export function advisedCall(...call: Parameters<typeof awsCommand>): string {
  return command(...awsCommand(...call));
}
