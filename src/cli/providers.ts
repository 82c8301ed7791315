import { aws } from "../../providers/aws/index.ts";
import { juju } from "../../providers/juju/index.ts";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import type { Provider } from "../index.ts";
import { printable } from "../model/text.ts";
import { ask, canAsk } from "./consent.ts";
import type { Host } from "./host.ts";

/** Making a provider is cheap: each loads its SDK only when a run connects to it. */
export function providersOf(host: Host): readonly Provider[] {
  const askForCode = async (serial: string): Promise<string> =>
    (await ask(`MFA code for ${printable(serial)}: `, host)) ?? "";
  return (
    host.engine?.providers ?? [
      aws({ mfaCode: canAsk(host) ? askForCode : undefined }),
      openstack(),
      kubernetes({ terminal: { isInteractive: canAsk(host), show: (text) => void host.stderr.write(text) } }),
      juju(),
    ]
  );
}

export function providerNames(host: Host): string[] {
  return providersOf(host).map((provider) => provider.name);
}
