import { compareText } from "../../../src/model/text.ts";
import type { Container } from "../cloud/records.ts";
import type { State } from "../cloud/state.ts";
import { ApiError, type Call, htmlPage, type OpenCall, type Reply, refuse, type Service } from "./service.ts";

const OBJECT_BYTES = 2 ** 20;
const OWN = { "x-trans-id": "tx0000000000000000000-0000000000" };
const DONE: Reply = { status: 204, headers: OWN };

const listed = (body: object): Reply => ({ status: 200, body, headers: OWN });

/** The administrator has the reseller's role, and so may use any account. */
function projectOf({ account, id }: Call): string {
  const project = id.replace(/^AUTH_/, "");
  return project === account.projectId || account.admin ? project : refuse(403, "Access was denied to this resource.");
}

function find(state: State, project: string, name: string): Container | undefined {
  return state.containers.where("name", name).find((each) => each.project_id === project);
}

function containerOf(call: Call): Container {
  return find(call.state, projectOf(call), call.subId) ?? refuse(404, "The resource could not be found.");
}

function page<T extends { name: string; version_id?: string }>({ query, state }: Call, entries: T[]): Reply {
  const [marker, version] = [query.get("marker") ?? "", query.get("version_marker")];
  const isAfter = ({ name, version_id = "" }: T): boolean =>
    name > marker || (name === marker && version !== null && version_id < version);
  const most = Math.min(Number(query.get("limit") ?? Number.POSITIVE_INFINITY), state.settings.pageSize);
  const sorted = entries.filter(isAfter).sort((a, b) => compareText(a.name, b.name));
  return listed(sorted.slice(0, most));
}

/** Says whether it was there. */
function deleteObject(state: State, container: Container, name: string, version: string | null): boolean {
  const versions = container.objects.get(name);
  if (!versions) return false;
  if (container.syncTo) state.harm.push(`the deletion of ${name} was repeated in ${container.syncTo}`);
  if (container.history) find(state, container.project_id, container.history)?.objects.set(`${name}/old`, []);
  // Without a version, it only adds one that marks the object as deleted.
  const marked = container.versioned ? [...versions, `${1_800_000_000 + versions.length}.00000`] : [];
  const left = version ? versions.filter((id) => id !== version) : marked;
  if (left.length > 0) container.objects.set(name, left);
  else container.objects.delete(name);
  return true;
}

/** Without the middleware, this is a change of the account's metadata that changes none. */
function bulkDelete(call: Call): Reply {
  const project = projectOf(call);
  if (!call.query.has("bulk-delete") || !call.state.settings.bulkDelete) return DONE;
  const found = call.text.split("\n").map((line) => {
    const [name = "", ...object] = decodeURIComponent(line.trim()).split("/");
    const container = find(call.state, project, name);
    return container !== undefined && deleteObject(call.state, container, object.join("/"), null);
  });
  const deleted = found.filter(Boolean).length;
  return listed({
    "Response Status": "200 OK",
    "Number Deleted": deleted,
    "Number Not Found": found.length - deleted,
    Errors: [],
  });
}

function headersOf({ objects, metadata, createdAt, versioned, history, syncTo }: Container): Reply["headers"] {
  return {
    ...OWN,
    ...Object.fromEntries(
      Object.entries(metadata).map(([key, value]) => [`x-container-meta-${key.toLowerCase()}`, value]),
    ),
    "x-container-object-count": `${objects.size}`,
    "x-container-bytes-used": `${objects.size * OBJECT_BYTES}`,
    "x-timestamp": (createdAt / 1000).toFixed(5),
    ...(versioned && { "x-versions-enabled": "True" }),
    ...(history && { "x-history-location": encodeURIComponent(history) }),
    ...(syncTo && { "x-container-sync-to": syncTo }),
  };
}

export function removeContainer(state: State, container: Container): void {
  if (container.objects.size > 0) refuse(409, "There was a conflict when trying to complete your request.");
  state.containers.remove(container);
}

const targets = ({ id, subId, text }: OpenCall): string[] => [
  `${id.replace(/^AUTH_/, "")}/${subId || decodeURIComponent(text.split("/")[0] ?? "")}`,
];

function error({ status, message }: ApiError): Reply {
  return { ...htmlPage(status, message), headers: OWN };
}

export const swift: Service = {
  name: "object-store",
  mount: "object-store",
  version: "v1",
  open: {},
  routes: [
    {
      on: "GET :account",
      handle: (call) =>
        page(
          call,
          call.state.containers.where("project_id", projectOf(call)).map(({ name }) => ({ name })),
        ),
    },
    { on: "POST :account", targets, handle: bulkDelete },
    {
      on: "GET :account/:container",
      handle(call) {
        const { objects, versioned } = containerOf(call);
        const entries = [...objects].flatMap(([name, versions]): { name: string; version_id?: string }[] =>
          versioned && call.query.has("versions")
            ? versions.map((version_id) => ({ name, version_id })).reverse()
            : [{ name }],
        );
        return { ...page(call, entries), headers: headersOf(containerOf(call)) };
      },
    },
    {
      on: "POST :account/:container",
      targets,
      handle(call) {
        const { "x-remove-versions-location": unversion, "x-container-sync-to": syncTo } = call.headers;
        const change = { ...(unversion && { history: "" }), ...(syncTo !== undefined && { syncTo }) };
        call.state.containers.update(containerOf(call), change);
        return DONE;
      },
    },
    {
      on: "DELETE :account/:container",
      targets,
      handle(call) {
        removeContainer(call.state, containerOf(call));
        return DONE;
      },
    },
    {
      on: "DELETE :account/:container/:rest",
      targets,
      handle: (call) =>
        deleteObject(call.state, containerOf(call), call.ids[2] ?? "", call.query.get("version-id"))
          ? DONE
          : refuse(404, "The resource could not be found."),
    },
  ],
  error,
  unknownPath: error(new ApiError(405, "The method is not allowed for this resource.")),
  unauthorized: error(new ApiError(401, "This server could not verify that you are authorized.")),
};
