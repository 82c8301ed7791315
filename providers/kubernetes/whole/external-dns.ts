// Each external-dns of a cluster: where it writes its records, and for which names.

import type { DnsPublisher } from "../../../src/model/index.ts";
import { isInDomain } from "../../common/domains.ts";
import { qualifiedName } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { wholeObjectOf } from "../objects/reading.ts";
import type { KubeObject } from "../objects/shapes.ts";
import type { Ownership } from "../ownership/lineage.ts";
import { addressesOf, type Member } from "../ownership/members.ts";
import { stoppageOf } from "./syncers.ts";

interface PodSpec {
  readonly serviceAccountName?: string;
  readonly containers?: readonly {
    readonly command?: readonly string[];
    readonly args?: readonly string[];
    readonly env?: readonly { readonly name: string; readonly value?: string }[];
  }[];
}

interface Workload extends KubeObject {
  readonly spec?: { readonly template?: { readonly spec?: PodSpec } };
}

interface Source extends KubeObject {
  readonly spec?: {
    readonly host?: string;
    readonly hostnames?: readonly string[];
    readonly rules?: readonly { readonly host?: string }[];
    readonly endpoints?: readonly { readonly dnsName?: string }[];
  };
}

const EXTERNAL_DNS = "external-dns";
const WORKLOADS = /^(deployments|statefulsets|daemonsets)\.apps$/;
const SOURCES =
  /^ingresses\.networking\.k8s\.io$|routes\.gateway\.networking\.k8s\.io$|^routes\.route\.openshift\.io$|^dnsendpoints\./;
const HOSTNAME_ANNOTATION = /^external-dns\.(alpha\.)?kubernetes\.io\/(internal-)?hostname$/;

function isLabelled({ metadata: { labels = {} } }: KubeObject): boolean {
  return labels["app.kubernetes.io/name"] === EXTERNAL_DNS || labels.app === EXTERNAL_DNS;
}

/** A flag is written `--name=value`, `--name value` or as a variable. Other flags may hold secrets, and are never read. */
function valuesOfFlag(name: string, { containers = [] }: PodSpec): string[] {
  const variable = `EXTERNAL_DNS_${name.toUpperCase().replaceAll("-", "_")}`;
  return containers.flatMap(({ command = [], args = [], env = [] }) => [
    ...[...command, ...args].flatMap((word, at, words) => {
      if (word === `--${name}`) return words[at + 1] ?? [];
      return word.startsWith(`--${name}=`) ? word.slice(name.length + 3) : [];
    }),
    ...env.flatMap((each) => (each.name === variable ? (each.value?.split("\n") ?? []) : [])),
  ]);
}

async function hostnamesIn(members: readonly Member[], context: KubernetesContext): Promise<string[]> {
  const annotated = members.flatMap(({ object }) =>
    Object.entries(object.metadata.annotations ?? {}).flatMap(([key, value]) =>
      HOSTNAME_ANNOTATION.test(key) ? value.split(",") : [],
    ),
  );
  const sources = members.filter(({ resource }) => SOURCES.test(qualifiedName(resource)));
  const declared = (await Promise.all(sources.map((each) => wholeObjectOf<Source>(each, context)))).flatMap(
    (source) => {
      const { host, hostnames = [], rules = [], endpoints = [] } = source?.spec ?? {};
      return [host, ...hostnames, ...rules.map((rule) => rule.host), ...endpoints.map(({ dnsName }) => dnsName)];
    },
  );
  return [...new Set([...annotated, ...declared].flatMap((name) => plainName(name ?? "") || []))];
}

const plainName = (name: string): string =>
  name
    .trim()
    .toLowerCase()
    .replace(/^\.|\.$/g, "");

export async function dnsPublishersIn(
  all: Ownership,
  context: KubernetesContext,
): Promise<(DnsPublisher & { workload: Member })[]> {
  const members = [...all.members.values()];
  const candidates = members.filter(
    ({ resource, object }) =>
      WORKLOADS.test(qualifiedName(resource)) && (isLabelled(object) || object.metadata.name.includes(EXTERNAL_DNS)),
  );
  const hostnames = candidates.length > 0 ? await hostnamesIn(members, context) : [];
  const publishers = candidates.map(async (workload) => {
    const pod = (await wholeObjectOf<Workload>(workload, context))?.spec?.template?.spec ?? {};
    const [provider] = valuesOfFlag("provider", pod);
    if (!provider && !isLabelled(workload.object)) return [];
    const domains = valuesOfFlag("domain-filter", pod).flatMap((each) => plainName(each) || []);
    const isPublished = (name: string): boolean => domains.some((domain) => isInDomain(name, domain));
    const accountId = `serviceaccounts/${workload.object.metadata.namespace}/${pod.serviceAccountName ?? "default"}`;
    const account = all.members.get(context.address("object", accountId))?.object;
    const publisher = {
      workload,
      address: workload.address,
      stoppedWith: addressesOf(stoppageOf([workload], all).makers),
      provider,
      ownerId: valuesOfFlag("txt-owner-id", pod)[0],
      domains,
      hostnames: domains.length > 0 ? hostnames.filter(isPublished) : hostnames,
      identities: [...valuesOfFlag("aws-assume-role", pod), ...Object.values(account?.metadata.annotations ?? {})],
    };
    return [publisher];
  });
  return (await Promise.all(publishers)).flat();
}
