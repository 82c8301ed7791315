/** The releases whose published schemas the sandbox follows. */
export const JUJU_VERSIONS = ["2.9.47", "3.1.2", "3.6.14", "4.0.12"] as const;
export type JujuVersion = (typeof JUJU_VERSIONS)[number];

type Range = readonly [oldest: number, newest: number];

// biome-ignore format: a table, with one column for each of JUJU_VERSIONS
const FACADES: Readonly<Record<string, readonly Range[]>> = {
  Annotations:       [[2, 2],  [2, 2],   [2, 2],   [2, 2]],
  Application:       [[1, 15], [15, 17], [15, 22], [19, 22]],
  ApplicationOffers: [[1, 4],  [4, 4],   [4, 5],   [5, 6]],
  Block:             [[2, 2],  [2, 2],   [2, 2],   [2, 2]],
  Client:            [[1, 6],  [6, 6],   [6, 8],   [8, 8]],
  MachineManager:    [[2, 9],  [9, 10],  [9, 10],  [11, 11]],
  ModelConfig:       [[1, 2],  [3, 3],   [3, 3],   [3, 4]],
  ModelManager:      [[2, 9],  [9, 9],   [9, 10],  [10, 11]],
  Pinger:            [[1, 1],  [1, 1],   [1, 1],   [1, 1]],
  Storage:           [[3, 6],  [6, 6],   [6, 7],   [6, 7]],
};

export function facadesOf(version: JujuVersion): { name: string; versions: number[] }[] {
  return Object.entries(FACADES).map(([name, ranges]) => {
    const [oldest, newest] = ranges[JUJU_VERSIONS.indexOf(version)] ?? [1, 0];
    return { name, versions: Array.from({ length: newest - oldest + 1 }, (_, index) => oldest + index) };
  });
}

export function majorOf(version: string): number {
  return Number.parseInt(version, 10);
}

export function isJuju4({ version }: { readonly version: JujuVersion }): boolean {
  return majorOf(version) >= 4;
}
