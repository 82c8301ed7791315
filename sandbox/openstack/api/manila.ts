import { z } from "zod";
import { deleteStored, operate, removePort } from "../cloud/lifecycle.ts";
import type { Row, Share, ShareNetwork, ShareSnapshot } from "../cloud/records.ts";
import type { State } from "../cloud/state.ts";
import type { Table } from "../cloud/table.ts";
import { fieldTest, newestFirst, omitting, wantedIn } from "./listing.ts";
import { plainList } from "./plain-lists.ts";
import {
  ACCEPTED,
  bareTimestamp,
  bodyOf,
  type Call,
  isTrue,
  NO_SUCH_PATH,
  namedFault,
  ok,
  owned,
  type Route,
  refuse,
  requireAdmin,
  type Service,
} from "./service.ts";

const MOST_MINOR = 73;
const DELETABLE = ["available", "error"];
/** It does not say which. */
const NOT_FOUND = "The resource could not be found.";

interface Kind<T extends Row> {
  readonly key: string;
  readonly filters: readonly string[];
  table(state: State): Table<T>;
  fields(row: T): object;
  remove(state: State, row: T): void;
}

export const shares: Kind<Share> = {
  key: "share",
  filters: ["name", "share_network_id"],
  table: (state) => state.shares,
  fields: ({ status, size, share_network_id, is_soft_deleted, metadata }) => ({
    ...{ status, size, share_network_id, is_soft_deleted, metadata },
    ...{ is_public: false, has_replicas: false, share_group_id: null },
  }),
  remove(state, share) {
    if (!DELETABLE.includes(share.status))
      refuse(403, "Invalid share: Share status must be one of ('available', 'error', 'inactive').");
    const { length } = state.shareSnapshots.where("share_id", share.id);
    if (length > 0) refuse(403, `Invalid share: Share still has ${length} dependent snapshots.`);
    deleteStored(state, state.shares, share, "delete-share");
  },
};

const snapshots: Kind<ShareSnapshot> = {
  key: "snapshot",
  filters: ["name", "share_id"],
  table: (state) => state.shareSnapshots,
  fields: ({ status, size, share_id, metadata }) => ({ status, size, share_id, metadata }),
  remove(state, snapshot) {
    if (!DELETABLE.includes(snapshot.status))
      refuse(400, "Invalid share snapshot: Share Snapshot status must be one of ('available', 'error').");
    deleteStored(state, state.shareSnapshots, snapshot, "delete-snapshot");
  },
};

function refuseIfServing(state: State, { id }: ShareNetwork): void {
  const { length } = state.shares.where("share_network_id", id);
  if (length > 0) refuse(409, `Can not delete share network ${id}, it has ${length} share(s).`);
}

const networks: Kind<ShareNetwork> = {
  key: "share_network",
  filters: ["name"],
  table: (state) => state.shareNetworks,
  fields: ({ subnets }) => ({ status: "active", share_network_subnets: subnets }),
  remove(state, network) {
    refuseIfServing(state, network);
    if (network.subnets.length > 1) refuse(409, `The share network ${network.id} has more than one subnet attached.`);
    state.shareNetworks.remove(network);
    operate(state, "delete-share-server", network.id, () => {
      if (state.failing.has(`delete ${network.id}`)) return;
      for (const port of state.ports.where("device_id", network.serverId)) removePort(state, port);
    });
  },
};

function routesOf<T extends Row>(kind: Kind<T>): Route[] {
  const path = `${kind.key.replace("_", "-")}s`;
  const rowOf = (call: Call): T => owned(call, kind.table(call.state).get(call.id), NOT_FOUND);
  const view = (row: T): object => {
    const { id, name, description, project_id } = row;
    return { id, name, description, project_id, created_at: bareTimestamp(row.createdAt), ...kind.fields(row) };
  };
  return [
    {
      on: `GET ${path}/detail`,
      handle(call) {
        const { query, account, state } = call;
        const isWide = account.admin && query.has("all_tenants");
        const project = isWide ? wantedIn(query, ["project_id"]) : { project_id: [account.projectId] };
        const binned = kind.key === "share" && { is_soft_deleted: [`${isTrue(query.get("is_soft_deleted"))}`] };
        const wanted = { ...wantedIn(query, kind.filters), ...project, ...binned };
        const rows = kind.table(state).candidates(wanted).filter(fieldTest(wanted, view)).sort(newestFirst);
        // An offset counts only beside a limit, and a marker never does.
        const start = query.has("limit") ? Number(query.get("offset")) : 0;
        const most = query.has("limit") ? Math.min(Number(query.get("limit")), state.settings.pageSize) : rows.length;
        return ok({ [`${kind.key}s`]: omitting(call, rows.slice(start, start + most)).map(view) });
      },
    },
    { on: `GET ${path}/:id`, handle: (call) => ok({ [kind.key]: view(rowOf(call)) }) },
    {
      on: `DELETE ${path}/:id`,
      handle(call) {
        kind.remove(call.state, rowOf(call));
        return ACCEPTED;
      },
    },
    {
      on: `POST ${path}/:id/action`,
      handle(call) {
        const { reset_status } = bodyOf(call, z.object({ reset_status: z.object({ status: z.string() }) }));
        requireAdmin(call, `${kind.key}:reset_status`);
        kind.table(call.state).update(rowOf(call), reset_status as object);
        return ACCEPTED;
      },
    },
  ];
}

export const manila: Service = {
  name: "sharev2",
  mount: "sharev2",
  version: "v2",
  microversions: { major: 2, least: 0, most: () => MOST_MINOR },
  open: {
    "GET /": () => {
      const versions = [
        { id: "v1.0", status: "DEPRECATED", version: "", min_version: "" },
        { id: "v2.0", status: "CURRENT", version: `2.${MOST_MINOR}`, min_version: "2.0" },
      ];
      return { status: 300, body: { versions } };
    },
  },
  routes: [
    plainList("share-groups", "share_groups", 55),
    plainList("security-services", "security_services"),
    ...routesOf(shares),
    ...routesOf(snapshots),
    ...routesOf(networks),
    {
      on: "DELETE share-networks/:id/subnets/:subnet",
      since: 51,
      handle(call) {
        const network = owned(call, call.state.shareNetworks.get(call.id), NOT_FOUND);
        refuseIfServing(call.state, network);
        call.state.shareNetworks.update(network, { subnets: network.subnets.filter(({ id }) => id !== call.subId) });
        return ACCEPTED;
      },
    },
  ],
  error: namedFault,
  unknownPath: NO_SUCH_PATH,
};
