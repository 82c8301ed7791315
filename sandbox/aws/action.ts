import type { Distortion } from "../core/wire.ts";
import type { Region } from "./region.ts";

type Action<Method> = Method extends (
  input: infer Input,
  options: never,
  callback: (error: never, output?: infer Output) => void,
) => void
  ? (region: Region, input: Input, distortion?: Distortion) => Omit<Output, "$metadata">
  : never;

/** Handlers by action name, typed by an SDK client's own inputs and outputs. They refuse by throwing ApiError. */
export type Actions<Client> = {
  readonly [Method in keyof Client & string as Capitalize<Method>]?: Action<Client[Method]>;
};
