// The tags, names and descriptions by which each maker of clusters says that something is a cluster's own.
import { printable, type Resource, type Tags } from "../../../src/model/index.ts";
import type { CloudRecord } from "../api/records.ts";

/**
 * What a mark calls its cluster.
 * - `infra`: OpenShift's infra id.
 * - `qualified`: Cluster API's `<namespace>-<name>`.
 * - `port`: the same on a port, where Cluster API has since left out the namespace.
 * - `setting`: whatever a controller in the cluster was configured with.
 */
export type Form = "infra" | "qualified" | "port" | "setting";

export interface Mark {
  readonly cluster: string;
  readonly form: Form;
  readonly maker: string;
  /** Goes after "it has": `the tag openshiftClusterID=blue`. */
  readonly what: string;
  /** Set if it is among the resource's tags. */
  readonly tag?: Tags;
}

/** The first group of a pattern is the cluster's name. */
type Rule = readonly [pattern: RegExp, form: Form, maker: string];

const OPENSHIFT = "OpenShift";
const CLUSTER_API = "Cluster API";
const CLOUD_CONTROLLER = "the cloud controller";
export const INGRESS_CONTROLLER = "the Octavia ingress controller";

/** What the installer puts on a network or a port that it was given. It does not make that the cluster's. */
export const INSTALLER_TAG = /^([^/]+)-(?:primaryClusterNetwork|dual-stack-vips-port)$/;

export const CLUSTER_ID_TAG = "openshiftClusterID=";
/** The names of what the controllers make for a Service or an Ingress begin with these. */
export const SERVICE_PREFIX = "kube_service_";
export const INGRESS_PREFIX = "kube_ingress_";
export const CLUSTER_API_TAG = "cluster-api-provider-openstack";
export const CLUSTER_API_DESCRIPTION = `Created by ${CLUSTER_API_TAG} cluster`;

// Swift does not keep the case of a key.
const CLUSTER_ID: Rule = [new RegExp(`^${CLUSTER_ID_TAG}(.+)$`, "i"), "infra", OPENSHIFT];
const SERVICE: Rule = [new RegExp(`^${SERVICE_PREFIX}(.+)_[^_]+_[^_]+$`), "setting", CLOUD_CONTROLLER];
const INGRESS: Rule = [new RegExp(`^${INGRESS_PREFIX}(.+)_[^_]+_[^_]+$`), "setting", INGRESS_CONTROLLER];
const NETWORKING: Rule = [/^k8s-clusterapi-cluster-(.+)$/, "qualified", CLUSTER_API];
const CREATED_BY = new RegExp(`^${CLUSTER_API_DESCRIPTION} (\\S+)$`);
const CREATED: Rule = [CREATED_BY, "qualified", CLUSTER_API];

/** These are matched against `key=value`, on any kind. */
const TAGS: readonly Rule[] = [
  CLUSTER_ID,
  [/^openshift-machine-api-([^=]+)=$/, "infra", "OpenShift's Machine API"],
  [/^cinder\.csi\.openstack\.org\/cluster=(.*)$/, "setting", "the Cinder CSI driver"],
  [/^manila\.csi\.openstack\.org\/cluster=(.*)$/, "setting", "the Manila CSI driver"],
];

const NAMES: Readonly<Record<string, readonly Rule[]>> = {
  network: [NETWORKING],
  router: [NETWORKING],
  "security-group": [
    [/^k8s-cluster-(.+)-secgroup-(?:controlplane|worker|bastion)$/, "qualified", CLUSTER_API],
    INGRESS,
  ],
  "load-balancer": [[/^k8s-clusterapi-cluster-(.+)-kubeapi$/, "qualified", CLUSTER_API], SERVICE, INGRESS],
  volume: [[/^(.+)-dynamic-pvc-[0-9a-f-]{36}$/, "setting", "Kubernetes' former Cinder driver"]],
  "installer-tag": [[INSTALLER_TAG, "infra", OPENSHIFT]],
};

// A trunk has its port's description, and goes with that port.
const DESCRIPTIONS: Readonly<Record<string, readonly Rule[]>> = {
  subnet: [CREATED],
  router: [CREATED],
  port: [[CREATED_BY, "port", CLUSTER_API]],
  "floating-ip": [
    CREATED,
    [/^Floating IP for Kubernetes external service \S+ from cluster (\S+)$/, "setting", CLOUD_CONTROLLER],
    [/^Floating IP for Kubernetes ingress \S+ in namespace \S+ from cluster (\S+)$/, "setting", INGRESS_CONTROLLER],
  ],
  "security-group": [[/^Security Group for \S+ Service LoadBalancer in cluster (\S+)$/, "setting", CLOUD_CONTROLLER]],
  "load-balancer": [
    CREATED,
    CLUSTER_ID,
    [/^Kubernetes external service \S+ from cluster (\S+)$/, "setting", CLOUD_CONTROLLER],
  ],
};

/** The installer and the Machine API run Cluster API's code in these namespaces, with the infra id as the name. */
const IN_OPENSHIFT = /^openshift-(?:cluster-api-guests|cluster-api|machine-api)-(.+)$/;

function marksIn(text: string | null | undefined, rules: readonly Rule[] = [], what: string, tag?: Tags): Mark[] {
  return rules.flatMap(([pattern, form, maker]): Mark[] => {
    const cluster = pattern.exec(text ?? "")?.[1];
    if (cluster === undefined) return [];
    const infraId = maker === CLUSTER_API ? IN_OPENSHIFT.exec(cluster)?.[1] : undefined;
    return [
      infraId ? { cluster: infraId, form: "infra", maker: OPENSHIFT, what } : { cluster, form, maker, what, tag },
    ];
  });
}

export function marksOn({ kind, name, tags = {}, precious, raw }: Resource): Mark[] {
  const { description, tags: plain } = raw as CloudRecord;
  const shown = Object.entries(tags).flatMap(([key, value]) =>
    marksIn(`${key}=${value}`, TAGS, `the tag ${key}${value && `=${value}`}`, { [key]: value }),
  );
  // Plain tags can give a key several values, of which `tags` has one.
  const hidden = (Array.isArray(plain) ? plain : []).flatMap((tag) => marksIn(tag, TAGS, `the tag ${tag}`));
  // Only the metadata beside such a name shows that a volume is a claim's disk, and so keeps it until it is asked for.
  const named = kind === "volume" && !precious ? [] : marksIn(name, NAMES[kind], `the name ${name}`);
  return [
    ...shown,
    ...hidden,
    ...named,
    ...marksIn(description, DESCRIPTIONS[kind], `the description "${description}"`),
  ];
}

/** The cloud controller tags a balancer for each Service that uses it, whoever made that balancer. */
export function guestsOf({ raw }: Resource): Mark[] {
  return ((raw as CloudRecord).tags ?? []).flatMap((tag) => marksIn(tag, [SERVICE], `the tag ${tag}`));
}

export function reasonFor({ what, maker }: Pick<Mark, "what" | "maker">): string {
  return printable(`it has ${what}, an ownership marker of ${maker}`);
}

/** The defaults of the cloud controller and of the CSI drivers, which any number of clusters may have. */
export function isDefaultName(name: string): boolean {
  return name === "kubernetes" || name === "";
}

/** The installer ends an infra id with five random characters, among which are no vowels. */
export function isInfraId(name: string): boolean {
  return /-[bcdfghjklmnpqrstvwxz2456789]{5}$/.test(name);
}

/** The infra id in the name of a server group: `<id>-master`, `<id>-worker` or `<id>-worker-<zone>`. */
export function clusterOfServerGroup({ name = "" }: Resource): string | undefined {
  return /^(.+)-(?:master|worker)(?:-.+)?$/.exec(name)?.[1];
}
