import { CloudError } from "../../../src/model/index.ts";

/** The versions of each facade in which our calls mean the same, from 2.9's newest to 4.0's. */
export const FACADES = {
  Annotations: [2, 2],
  Application: [15, 22],
  ApplicationOffers: [4, 6],
  Block: [2, 2],
  Client: [6, 8],
  MachineManager: [9, 11],
  ModelConfig: [2, 4],
  ModelManager: [9, 11],
  Pinger: [1, 1],
  Storage: [6, 7],
} as const;
export type Facade = keyof typeof FACADES;

/** What a login says that the controller is. */
interface Server {
  readonly "server-version": string;
  readonly facades: readonly { readonly name: string; readonly versions: readonly number[] }[];
}

export const majorOf = (version: string): number => Number.parseInt(version, 10) || 0;

function unsupported(name: string, server: Server, why: string): CloudError {
  const message =
    `Juju controller ${name} (${server["server-version"]}) ${why}. ` +
    "Upgrade it: the supported releases are 2.9.47 and later, 3, and 4.0.6 and later.";
  return new CloudError("fatal", message, { code: "unsupported-version" });
}

export function checkRelease(name: string, server: Server): void {
  if (/^4\.0(-|\.[0-5](?!\d))/.test(server["server-version"]))
    throw unsupported(name, server, "does not list an offer's connections, so its consumers cannot be seen");
}

export function facadeVersion(name: string, server: Server, facade: Facade): number {
  const [oldest, newest] = FACADES[facade];
  const served = server.facades.find((each) => each.name === facade)?.versions ?? [];
  const version = Math.max(...served.filter((each) => each >= oldest && each <= newest));
  if (version < oldest) throw unsupported(name, server, `serves no version of ${facade} from ${oldest} to ${newest}`);
  return version;
}
