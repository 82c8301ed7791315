import type { Guards, Logger } from "../model/api.ts";
import type { Clock, Random } from "../model/clock.ts";
import type { Provider, Runtime } from "../model/provider.ts";
import type { Transport } from "../model/transport.ts";
import type { TokenBucket } from "./token-bucket.ts";

/** What all the operations of one `createTeardown` share. */
export interface Settings {
  readonly providers: readonly Provider[];
  readonly clock: Clock;
  readonly random: Random;
  readonly transport: Transport | undefined;
  readonly env: Runtime["env"];
  readonly readFile: Runtime["readFile"];
  readonly apiShare: number;
  readonly guards: Guards;
  readonly sharedFlags: readonly (readonly string[])[];
  readonly logger: Logger | undefined;
  readonly buckets: Map<string, TokenBucket>;
}
