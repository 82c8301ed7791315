import { type Fact, type Hold, type Options, printable, type Resource } from "../../../src/model/index.ts";
import type { JujuContext } from "../api/client.ts";
import type { Machine } from "../contents/contents.ts";
import { defineContentKind, type Placed } from "../contents/define-kind.ts";
import { annotate, annotationsOf } from "../models/annotations.ts";
import { instanceFacts } from "../models/instances.ts";
import { addressOf, jujuCommand, tagOf } from "../models/model.ts";
import { NUMBER } from "../models/names.ts";
import { machineNetworkFacts } from "../models/networks.ts";
import { type Doubt, doubtFacts, droppedMachines, forgetMachine, noteInstances } from "../removal/forced-machines.ts";
import { forceRemedy, observeLife } from "../removal/holds.ts";
import { forcingModel } from "../removal/ladder.ts";
import { forcedIn, type Left, leftMachine } from "../removal/left-instances.ts";
import { removeMachine } from "../removal/removals.ts";
import { storageFacts, storageOf } from "../storage/storage.ts";

type MachineRecord = Machine & { readonly left?: Left; readonly doubt?: Doubt };

const native = ({ contents, name }: Placed): string[] => jujuCommand(contents.model, "remove-machine", name);

function holdOn(placed: Placed<Machine>, options: Options): Hold | undefined {
  const { trouble, instanceId = "its instance" } = placed.entity;
  if (!trouble) return undefined;
  const reason = printable(`it is dying, but Juju reports ${trouble} for ${instanceId}`);
  return { code: "machine-failed", reason, remedy: forceRemedy(options) };
}

async function inspect(placed: readonly Placed<MachineRecord>[], context: JujuContext): Promise<Fact[][]> {
  const onOwnDisk = async ({ contents: { model }, name }: Placed<Machine>): Promise<Fact[]> =>
    (await storageOf(context, model))
      .filter(({ backing }) => backing?.machine === name && !backing.persistent)
      .flatMap((storage) => storageFacts(model, storage));
  const [instances, networks, storage] = await Promise.all([
    instanceFacts(placed, context),
    machineNetworkFacts(context, placed),
    Promise.all(placed.map(onOwnDisk)),
  ]);
  return placed.map((each, index) =>
    each.entity.doubt
      ? doubtFacts(each, each.entity.doubt, context.options)
      : [...(instances[index] ?? []), ...(networks.get(each.address) ?? []), ...(storage[index] ?? [])],
  );
}

const isInJuju = ({ raw }: Resource<Placed<MachineRecord>>): boolean => !raw.entity.left && !raw.entity.doubt;
const modelRung = forcingModel<MachineRecord>();

export const machine = defineContentKind<MachineRecord>({
  name: "machine",
  summary: "A machine or container. Juju stops its instance; --include machines checks that in EC2 or Nova.",
  example: "admin/default/3",
  namePattern: `${NUMBER}(?:/[a-z]+/${NUMBER})*`,
  annotated: true,
  async find(contents, name, context, { planned }) {
    const entity = contents.machines.find((each) => each.name === name);
    if (entity) return { entity, label: entity.instanceId, status: entity.dying ? "dying" : entity.status };
    const left = await leftMachine(context, contents.model, name);
    if (left) return { entity: left, label: left.instanceId, status: left.status };
    // A plan that saw the machine itself needs nothing in its place.
    if (planned && !planned.dropped) return undefined;
    const dropped = (await droppedMachines(context, contents)).find((each) => each.name === name);
    return dropped && { entity: dropped, label: dropped.instanceId, status: dropped.status, data: { dropped: true } };
  },
  inspect,
  marks: {
    among: async (contents, context) => [...contents.machines, ...(await droppedMachines(context, contents))],
    async read(context, contents, tags) {
      const [marks, dropped] = await Promise.all([
        annotationsOf(context, contents.model, tags),
        droppedMachines(context, contents),
      ]);
      return new Map([...marks, ...dropped.map((each) => [tagOf("machine", each.name), each.marks] as const)]);
    },
    add: (_, model, tag, marks) => annotate(model, tag, marks),
  },
  deleted: {
    observe: ({ raw }, options) =>
      raw.entity.left?.observation ??
      observeLife(raw.entity.dying && !raw.entity.doubt, holdOn(raw, options), "dying, while Juju stops its instance"),
    act: ({ raw }) => (raw.entity.doubt ? forgetMachine : removeMachine)(raw.contents.model, raw.name),
    escalations: [
      {
        describe: "force the machine, which can leave its instance running",
        concerns: isInJuju,
        // Force also removes whatever has been placed on it since the plan.
        applies: ({ raw }, doomed) =>
          raw.structure.dependents(raw.address).every((fact) => fact.type !== "uses" || doomed(fact.user)),
        async act({ raw }, context) {
          await noteInstances(context, raw, raw.address);
          await removeMachine(raw.contents.model, raw.name, context.options);
        },
      },
      { ...modelRung, concerns: (resource) => isInJuju(resource) && modelRung.concerns?.(resource) !== false },
      {
        describe: "leave its instance to the model, which Juju drops only once its cloud is clean",
        concerns: ({ raw }) => raw.entity.left?.isOnlyUnseen === true,
        applies: ({ raw }, doomed) => doomed(addressOf(raw.contents.model)),
        act: async ({ raw }, context) => void forcedIn(context, raw.contents.model).machines.delete(raw.name),
      },
    ],
    typicalMs: 15_000,
    patienceMs: 15 * 60_000,
    native: ({ raw }) => native(raw),
  },
});
