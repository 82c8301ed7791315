// Each published version of a function keeps the role and the network that it was published with.
import type { FunctionConfiguration } from "@aws-sdk/client-lambda";
import { groupBy } from "../../common/collections.ts";
import type { AwsContext } from "../api/client.ts";
import { eachThatExists } from "../api/reading.ts";
import { lambda } from "../services/lambda.ts";

const MOST_ASKED_BY_NAME = 20;
const [listFunctions, listVersions] = [lambda.action("ListFunctions"), lambda.action("ListVersionsByFunction")];
const listAliases = lambda.action("ListAliases");

type Version = Omit<FunctionConfiguration, "Environment">;

export interface LambdaFunction {
  readonly name: string;
  readonly latest: Version | undefined;
  readonly versions: readonly Version[];
}

/** Its variables may be secret, and are of no use here. */
function trimmed(versions: FunctionConfiguration[] = []): Version[] {
  return versions.map(({ Environment: _, ...version }) => version);
}

function functionsOf(all: readonly Version[]): LambdaFunction[] {
  return [...groupBy(all, ({ FunctionName = "" }) => FunctionName)].map(([name, versions]) => ({
    name,
    latest: versions.find(({ Version }) => Version === "$LATEST"),
    versions,
  }));
}

export function allFunctions(context: AwsContext): Promise<LambdaFunction[]> {
  return context.once("functions with versions", async () =>
    functionsOf(await listFunctions.list(context, { FunctionVersion: "ALL" }, (page) => trimmed(page.Functions))),
  );
}

/** It may return more. */
export async function functionsNamed(names: readonly string[], context: AwsContext): Promise<LambdaFunction[]> {
  if (names.length > MOST_ASKED_BY_NAME) return allFunctions(context);
  const read = (FunctionName: string): Promise<Version[]> =>
    listVersions.list(context, { FunctionName }, (page) => trimmed(page.Versions));
  return functionsOf((await eachThatExists(names.filter(isFunctionName), read)).flat());
}

export function aliasesOf(FunctionName: string, context: AwsContext): Promise<string[]> {
  return listAliases.list(context, { FunctionName }, (page) => page.Aliases?.map(({ Name = "" }) => Name));
}

export function isFunctionName(name: string): boolean {
  return /^[\w-]{1,64}$/.test(name);
}
