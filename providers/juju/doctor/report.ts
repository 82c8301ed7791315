import { z } from "zod";
import { type Checked, CloudError } from "../../../src/model/index.ts";
import { obtain } from "../../common/collections.ts";
import type { Controller } from "../api/controller.ts";
import type { Read } from "../api/reads.ts";
import { differencesFrom, EXPECTED } from "./expected.ts";

/** The maps whose keys are the user's own names. */
const KEYED_BY_NAME =
  /^(machines|containers|applications|units|subordinates|remote-applications|offers|config|annotations|(machine-)?attachments)$/;

function withoutNames(path: readonly PropertyKey[]): string {
  let isName = false;
  const words = path.map((key) => {
    const word = isName || typeof key !== "string" ? "*" : key;
    isName = !isName && KEYED_BY_NAME.test(word);
    return word;
  });
  return words.join(".");
}

/** A word or version from the server, if it has the form of one, and so cannot be anything of the user's. */
export const ifPlain = (text: string, form: RegExp): string => (form.test(text) ? text : "unknown");

/** Juju's messages quote names, so only its codes are kept. */
export const codeOf = ({ code }: { readonly code: string }): string => `code "${ifPlain(code, /^[a-z /-]{1,50}$/)}"`;

/** Gathers what was checked, and each distinct difference. */
export class Report {
  readonly #controller: Controller;
  readonly #rows = new Map<string, { count: number; readonly differences: Set<string> }>();

  constructor(controller: Controller) {
    this.#controller = controller;
  }

  get rows(): Checked[] {
    return [...this.#rows].map(([what, { count, differences }]) => ({
      what,
      count,
      differences: [...differences].sort(),
    }));
  }

  add(what: string, differences: readonly string[], count = 1): void {
    const row = obtain(this.#rows, what, () => ({ count: 0, differences: new Set<string>() }));
    row.count += count;
    for (const difference of differences) row.differences.add(difference);
  }

  /** Undefined if it failed, which is then reported. */
  async attempt<T>(what: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof CloudError)) throw error;
      this.add(what, [`it failed (${error.errorClass}), with ${codeOf(error)}`]);
      return undefined;
    }
  }

  /** Reads from a model's socket, or without a uuid from the controller's. Undefined if the reply is of no use. */
  async read<T>(read: Read<T>, model?: string): Promise<T | undefined> {
    const { action, schema } = read;
    const reply = await this.attempt(action, () => this.#controller.read({ ...read, model }, z.unknown()));
    if (reply === undefined) return undefined;
    const parsed = schema.safeParse(reply);
    const issues = parsed.error?.issues.map(({ path, code }) => `${withoutNames(path)} cannot be parsed (${code})`);
    this.add(action, issues ?? differencesFrom(EXPECTED[action] ?? {}, reply));
    return parsed.data;
  }
}
