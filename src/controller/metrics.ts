import { Counter, Gauge, Histogram, Registry } from "prom-client";

/** What the operator counts. Each operator has a registry of its own. */
export class Metrics {
  readonly registry = new Registry();
  readonly passes = this.#counter("passes_total", "Passes over one object.", "kind", "result");
  readonly deleted = this.#counter("deleted_total", "Resources that were seen to be gone.", "provider", "kind");
  readonly requests = this.#counter("cloud_requests_total", "Requests sent to a cloud.", "cloud", "outcome");
  readonly objects = this.#gauge("objects", "Objects in this replica's shards.", "kind", "phase");
  readonly leader = this.#gauge("leader", "1 if this replica is the leader.");
  readonly ready = this.#gauge("ready", "1 if this replica can renew its Leases and watch its objects.");
  readonly shards = this.#gauge("shards_held", "Shards that this replica holds.");
  readonly stale = this.#gauge("sweep_stale_attachments", "Stale VolumeAttachments at the last sweep.");
  readonly stoodDown = this.#gauge("sweep_stood_down", "1 if too many nodes looked dead at the last sweep.");
  readonly swept = this.#counter("sweep_deletions_total", "VolumeAttachments that the sweep asked to delete.");
  readonly passSeconds = new Histogram({
    name: "teardown_pass_duration_seconds",
    help: "How long one pass over one object took.",
    labelNames: ["kind"],
    buckets: [0.1, 0.5, 1, 2.5, 5, 10, 30, 60],
    registers: [this.registry],
  });

  #counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name: `teardown_${name}`, help, labelNames, registers: [this.registry] });
  }

  #gauge(name: string, help: string, ...labelNames: string[]): Gauge {
    return new Gauge({ name: `teardown_${name}`, help, labelNames, registers: [this.registry] });
  }
}
