// Which flags can have an effect on a target of each kind. What an object owns may heed more, and the plan shows that.
import type { Kind } from "../../../src/model/index.ts";
import type { HeededFlags } from "../../common/heeded-flags.ts";

const AS_ANY_OBJECT = ["--include hidden", "--drop-finalizer", "--force"] as const;
// A forced detach may meet a locked server.
const AS_A_VOLUME = [
  ...AS_ANY_OBJECT,
  "--assume-fenced",
  "--unlock",
  "--cascade",
  "--snapshot-first",
  "--include volumes",
  "--include snapshots",
] as const;

export const HEEDED_FLAGS: HeededFlags = {
  cluster: "all",
  machine: "all",
  namespace: "all",
  node: "all",
  nodepool: ["--include hidden"],
  object: [...AS_ANY_OBJECT, "--include data", "--include machines"],
  pod: AS_A_VOLUME,
  pv: AS_A_VOLUME,
  pvc: AS_A_VOLUME,
  service: [...AS_ANY_OBJECT, "--cascade", "--unlock", "--include addresses"],
  volumeattachment: ["--include hidden", "--assume-fenced", "--unlock"],
  volumesnapshotcontent: [...AS_ANY_OBJECT, "--cascade", "--include snapshots"],
};

/** A Node that would be deleted with such a target is a blocker until it is named too. */
export function takingNoNode<Client>(kind: Kind<Client>): Kind<Client> {
  return { ...kind, ignores: [...(kind.ignores ?? []), "--fence-command", "--include pods", "--max-unavailable"] };
}

export function takingNoMachine<Client>(kind: Kind<Client>): Kind<Client> {
  return takingNoNode({ ...kind, ignores: [...(kind.ignores ?? []), "--include machines"] });
}
