import type { Account, Metadata, Row } from "./cloud/records.ts";
import type { State } from "./cloud/state.ts";
import type { Common } from "./specs.ts";

const DAY_MS = 86_400_000;

/** `{ k: "v" }` is the tag `k=v`, and `{ k: "" }` is `k`. */
export function plainTags(tags: Metadata): string[] {
  return Object.entries(tags).map(([key, value]) => (value ? `${key}=${value}` : key));
}

/** Makes the fields that everything in one project has. */
export class Rows {
  readonly #state: State;
  readonly #account: Account;

  constructor(state: State, account: Account) {
    this.#state = state;
    this.#account = account;
  }

  untagged({ name = "", description = "", ageMs = DAY_MS }: Common): Row {
    return { ...this.#state.newRow(this.#account.projectId, ageMs), name, description };
  }

  withTags(common: Common): Row {
    return { ...this.untagged(common), tags: plainTags(common.tags ?? {}) };
  }

  withMetadata(common: Common): Row {
    return { ...this.untagged(common), metadata: common.tags ?? {} };
  }
}
