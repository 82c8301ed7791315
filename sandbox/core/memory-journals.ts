import type { JournalFile, JournalStore } from "../../src/model/api.ts";
import { RefusedError } from "../../src/model/errors.ts";

/** Journals and locks that never touch the disk. */
export class MemoryJournals implements JournalStore {
  readonly texts = new Map<string, string>();
  /** The run that holds each key. Clear it to stand for the death of that run's process. */
  readonly locks = new Map<string, string>();

  async list(): Promise<string[]> {
    return [...this.texts.keys()];
  }

  async read(name: string): Promise<string> {
    return this.texts.get(name) ?? "";
  }

  async remove(name: string): Promise<void> {
    this.texts.delete(name);
  }

  async create(name: string): Promise<JournalFile> {
    this.texts.set(name, "");
    return {
      append: async (text) => void this.texts.set(name, (this.texts.get(name) ?? "") + text),
      close: async () => {},
    };
  }

  async lock(keys: readonly string[], runId: string): Promise<() => Promise<void>> {
    const taken = keys.find((key) => this.locks.has(key));
    if (taken) throw new RefusedError("already-running", `Run ${this.locks.get(taken)} is already deleting ${taken}.`);
    for (const key of keys) this.locks.set(key, runId);
    return async () => {
      for (const key of keys) if (this.locks.get(key) === runId) this.locks.delete(key);
    };
  }
}
