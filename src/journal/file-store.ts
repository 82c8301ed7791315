import { mkdir, open, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { JournalFile, JournalStore } from "../model/api.ts";
import type { Clock } from "../model/clock.ts";
import { holding } from "../model/clock.ts";
import { messageOf, TeardownError } from "../model/errors.ts";
import { lockKeys } from "./file-lock.ts";

/** Journals in `<dir>/runs`, and locks in `<dir>/locks`. Reading creates nothing. */
export class FileJournals implements JournalStore {
  readonly #dir: string;
  readonly #runs: string;
  readonly #io: <T>(work: Promise<T>) => Promise<T>;

  constructor(dir: string, clock: Clock) {
    this.#dir = dir;
    this.#runs = join(dir, "runs");
    this.#io = (work) => holding(clock, work);
  }

  async list(): Promise<string[]> {
    const names = await this.#io(readdir(this.#runs)).catch((error: NodeJS.ErrnoException) => {
      if (error.code === "ENOENT" || error.code === "ENOTDIR") return [];
      throw this.#unusable(error);
    });
    return names.filter((name) => name.endsWith(".jsonl"));
  }

  read(name: string): Promise<string> {
    // One that has been pruned since it was listed reads as empty, and is passed over.
    return this.#io(readFile(join(this.#runs, name), "utf8")).catch((error: NodeJS.ErrnoException) =>
      error.code === "ENOENT" ? "" : Promise.reject(this.#unusable(error)),
    );
  }

  remove(name: string): Promise<void> {
    return this.#io(rm(join(this.#runs, name), { force: true })).catch((error) =>
      Promise.reject(this.#unusable(error)),
    );
  }

  create(name: string): Promise<JournalFile> {
    return this.#io(this.#create(name));
  }

  lock(keys: readonly string[], runId: string): Promise<() => Promise<void>> {
    return this.#io(lockKeys(join(this.#dir, "locks"), keys, runId)).then(
      (unlock) => () => this.#io(unlock()),
      (error) => Promise.reject(error instanceof TeardownError ? error : this.#unusable(error)),
    );
  }

  async #create(name: string): Promise<JournalFile> {
    await mkdir(this.#runs, { recursive: true, mode: 0o700 });
    const file = await open(join(this.#runs, name), "ax", 0o600);
    // The file's name must survive a power cut too. Windows cannot sync a folder.
    const folder = await open(this.#runs, "r").catch(() => undefined);
    await folder?.sync().catch(() => {});
    await folder?.close();
    return {
      append: (text) => this.#io(file.appendFile(text).then(() => file.datasync())),
      close: () => this.#io(file.close()),
    };
  }

  #unusable(error: unknown): TeardownError {
    return new TeardownError(
      "state-dir",
      `The state folder ${this.#dir} cannot be used: ${messageOf(error)}. Choose another with --state-dir.`,
    );
  }
}
