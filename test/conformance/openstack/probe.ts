// A bare HTTP client for the conformance cases. It shares no code with the provider, so it shares no mistake.
import { randomBytes } from "node:crypto";
import { expect } from "vitest";
import type { HttpRequest, HttpResponse } from "../../../src/model/transport.ts";

export type Role = "member" | "other" | "admin";

/** The sandbox, or a real cloud. */
export interface Subject {
  authUrl: string;
  password: string;
  /** Each user has a project of the same name. */
  users: Record<Role, string>;
  /** The name of the ready-made image and flavor. */
  stock: string;
  http(request: HttpRequest): Promise<HttpResponse>;
  pause(): Promise<void>;
  /** Makes a server's or a volume's driver fail at a step, and returns the cure. */
  breakDriver(
    probe: Probe,
    resource: { id: string; path: string },
    step: "delete" | "release" | "detach",
  ): Promise<() => unknown>;
}

export interface Reply {
  status: number;
  headers: HttpResponse["headers"];
  /** Parsed if it is JSON. */
  body: any;
  /** The status with what names the error: Neutron's type, the body's first key, or `html`. */
  verdict: string;
}

interface Extras {
  body?: unknown;
  version?: string;
  as?: Role;
  headers?: Record<string, string>;
}

export type Cases = Record<string, (probe: Probe) => Promise<void>>;

const SERVICES: Record<string, { type: string; suffix?: string; version?: string }> = {
  keystone: { type: "identity" },
  nova: { type: "compute", version: "compute 2.93" },
  neutron: { type: "network", suffix: "/v2.0" },
  cinder: { type: "volumev3", version: "volume 3.70" },
  glance: { type: "image", suffix: "/v2" },
};
const MOST_LOOKS = 120;
const logins = new WeakMap<Subject, Partial<Record<Role, Promise<Reply>>>>();

export const NOBODY = "00000000-0000-4000-8000-000000000000";

export class Probe {
  readonly subject: Subject;
  /** Unique, so that a case sees only its own things on a shared cloud. */
  readonly name = `conformance-${randomBytes(4).toString("hex")}`;
  readonly #cleanups: (() => unknown)[] = [];

  constructor(subject: Subject) {
    this.subject = subject;
  }

  async send(method: string, url: string, headers: Record<string, string> = {}, json?: unknown): Promise<Reply> {
    const body = json === undefined ? undefined : JSON.stringify(json);
    const sent = { accept: "application/json", ...(body && { "content-type": "application/json" }), ...headers };
    const { status, headers: received, body: text } = await this.subject.http({ method, url, headers: sent, body });
    const parsed = text && received["content-type"]?.includes("json") ? (JSON.parse(text as string) ?? "") : text;
    const name = typeof parsed === "string" ? "html" : (parsed.NeutronError?.type ?? Object.keys(parsed)[0]);
    return { status, headers: received, body: parsed, verdict: status < 400 ? `${status}` : `${status} ${name}` };
  }

  authenticate(identity: object, project?: string): Promise<Reply> {
    const scope = project && { project: { name: project, domain: { name: "Default" } } };
    return this.send("POST", `${this.subject.authUrl}/auth/tokens`, {}, { auth: { identity, scope } });
  }

  withPassword(name: string, password = this.subject.password): object {
    return { methods: ["password"], password: { user: { name, password, domain: { name: "Default" } } } };
  }

  login(role: Role = "member"): Promise<Reply> {
    const known = logins.get(this.subject) ?? {};
    logins.set(this.subject, known);
    const name = this.subject.users[role];
    known[role] ??= this.authenticate(this.withPassword(name), name);
    return known[role];
  }

  /** A new password revokes the old tokens, which a service notices only once its cache expires. */
  forgetLogins(): void {
    logins.delete(this.subject);
  }

  async projectId(): Promise<string> {
    return (await this.login()).body.token.project.id;
  }

  async catalogUrl(service: string, role?: Role): Promise<string> {
    const entry = (await this.login(role)).body.token.catalog.find(
      (each: any) => each.type === SERVICES[service]!.type,
    );
    return entry.endpoints.find((each: any) => each.interface === "public").url.replace(/\/$/, "");
  }

  /** `line` is such as `GET nova/servers/detail?name=x`. */
  async call(line: string, { body, version, as, headers }: Extras = {}): Promise<Reply> {
    const [, method, name, path] = /^(\w+) (\w+)(.*)$/.exec(line)!;
    const service = SERVICES[name!]!;
    const root = name === "keystone" ? this.subject.authUrl : await this.catalogUrl(name!, as);
    const asked = version ? `${service.version!.split(" ")[0]} ${version}` : service.version;
    const token = (await this.login(as)).headers["x-subject-token"]!;
    const all = { "x-auth-token": token, ...(asked && { "openstack-api-version": asked }), ...headers };
    return this.send(method!, `${root}${service.suffix ?? ""}${path}`, all, body);
  }

  /** A wrong answer fails the case but does not end it, so that one slow run shows every difference. */
  async expect(line: string, verdict: string | number, extras?: Extras): Promise<any> {
    const reply = await this.call(line, extras);
    expect.soft(reply.verdict, `${line} answered ${JSON.stringify(reply.body).slice(0, 400)}`).toBe(`${verdict}`);
    return reply.body;
  }

  /** The one record or list in a reply. */
  async get(path: string, extras?: Extras): Promise<any> {
    const body = await this.expect(`GET ${path}`, 200, extras);
    return body[Object.keys(body).find((key) => !/_links$|^(first|next|schema)$/.test(key))!];
  }

  async ids(path: string, extras?: Extras): Promise<string[]> {
    return (await this.get(path, extras)).map((each: any) => each.id).sort();
  }

  async eventually(what: string, holds: () => Promise<boolean>): Promise<void> {
    for (let looks = 0; !(await holds()); looks++) {
      if (looks === MOST_LOOKS) throw new Error(`gave up waiting until ${what}`);
      await this.subject.pause();
    }
  }

  /** Waits until a resource has this status and no task, or is `gone`. */
  async until(path: string, status: string): Promise<any> {
    let record: any;
    await this.eventually(`${path} is ${status}`, async () => {
      const reply = await this.call(`GET ${path}`);
      record = Object.values(reply.body)[0];
      return status === (reply.status === 404 ? "gone" : record["OS-EXT-STS:task_state"] || record.status);
    });
    return record;
  }

  /** Creates something that is deleted when the case ends, newest first. Its `path` reads it. */
  async create(collection: string, fields: object, extras?: Extras): Promise<any> {
    const key = collection.replace(/^\w+\/(os-)?|s$/g, "").replaceAll("-", "_");
    const reply = await this.call(`POST ${collection}`, { ...extras, body: { [key]: fields } });
    if (reply.status >= 300) throw new Error(`POST ${collection}: ${JSON.stringify(reply.body)}`);
    const path = `${collection}/${reply.body[key].id ?? reply.body[key].name}`;
    this.afterwards(async () => {
      const { status } = await this.call(`DELETE ${path}`);
      if (status < 300 && /servers|volumes|snapshots/.test(collection)) await this.until(path, "gone");
    });
    return { ...reply.body[key], path };
  }

  async network(): Promise<{ network: any; subnet: any }> {
    const network = await this.create("neutron/networks", { name: this.name });
    const fields = { network_id: network.id, cidr: "10.77.0.0/24", ip_version: 4 };
    return { network, subnet: await this.create("neutron/subnets", fields) };
  }

  async volume(fields: object = {}): Promise<any> {
    const volume = await this.create("cinder/volumes", { name: this.name, size: 1, ...fields });
    return { ...(await this.until(volume.path, "available")), path: volume.path };
  }

  async snapshot(volume: { id: string }): Promise<any> {
    const snapshot = await this.create("cinder/snapshots", { volume_id: volume.id, force: true });
    await this.until(snapshot.path, "available");
    return snapshot;
  }

  async server({ disks = [], ...fields }: { disks?: object[]; [field: string]: unknown }): Promise<any> {
    const flavor = (await this.get("nova/flavors")).find((each: any) => each.name === this.subject.stock);
    const [image] = await this.get(`glance/images?name=${this.subject.stock}`);
    const root = { uuid: image.id, source_type: "image", destination_type: "local", boot_index: 0 };
    const devices = disks.length > 0 ? { block_device_mapping_v2: [root, ...disks] } : {};
    const spec = { name: this.name, flavorRef: flavor.id, imageRef: image.id, ...devices, ...fields };
    const { path } = await this.create("nova/servers", spec);
    return { ...(await this.until(path, "ACTIVE")), path };
  }

  /** Takes a server out of ERROR, where its metadata, and so a fault of the lab's, cannot be changed. */
  async resetServer({ path }: { path: string }): Promise<void> {
    await this.expect(`POST ${path}/action`, 202, { body: { "os-resetState": { state: "active" } }, as: "admin" });
  }

  afterwards(cleanup: () => unknown): void {
    this.#cleanups.unshift(cleanup);
  }

  async run(steps: (probe: Probe) => Promise<void>): Promise<void> {
    try {
      await steps(this);
    } finally {
      for (const cleanup of this.#cleanups) await cleanup();
    }
  }
}
