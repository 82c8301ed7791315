import { generateKeyPairSync, type KeyObject, randomBytes, sign } from "node:crypto";

export interface Certificates {
  readonly ca: string;
  readonly cert: string;
  readonly key: string;
}

const SERVER_NAME = "juju-apiserver";
const DAY_MS = 86_400_000;

function der(tag: number, ...parts: readonly Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const hex = (digits: string): Buffer => Buffer.from(digits, "hex");
const sequence = (...parts: readonly Buffer[]): Buffer => der(0x30, ...parts);
const oid = (digits: string): Buffer => der(0x06, hex(digits));
const commonName = (name: string): Buffer => sequence(der(0x31, sequence(oid("550403"), der(0x0c, Buffer.from(name)))));
const utcTime = (ms: number): Buffer =>
  der(0x17, Buffer.from(`${new Date(ms).toISOString().replace(/\D/g, "").slice(2, 14)}Z`));

const TRUE = der(0x01, hex("ff"));
const X509_V3 = der(0xa0, der(0x02, hex("02")));
const ECDSA_WITH_SHA256 = sequence(oid("2a8648ce3d040302"));
const IS_AUTHORITY = sequence(oid("551d13"), TRUE, der(0x04, sequence(TRUE)));
const NAMES_SERVER = sequence(oid("551d11"), der(0x04, sequence(der(0x82, Buffer.from(SERVER_NAME)))));

function issue(subject: string, key: KeyObject, extension: Buffer, issuer: string, issuerKey: KeyObject): string {
  // TLS checks validity against the real time, whatever clock the world runs on.
  const now = Date.now();
  const body = sequence(
    X509_V3,
    der(0x02, hex("01"), randomBytes(8)),
    ECDSA_WITH_SHA256,
    commonName(issuer),
    sequence(utcTime(now - DAY_MS), utcTime(now + 30 * DAY_MS)),
    commonName(subject),
    key.export({ type: "spki", format: "der" }),
    der(0xa3, sequence(extension)),
  );
  const signed = sequence(body, ECDSA_WITH_SHA256, der(0x03, hex("00"), sign("sha256", body, issuerKey)));
  const lines = signed.toString("base64").replace(/.{1,64}/g, "$&\n");
  return `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`;
}

/** A new authority and a server certificate that, like a real controller's, names none of its addresses. */
export function makeCertificates(controller: string): Certificates {
  const authority = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const server = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const issuer = `juju-ca for ${controller}`;
  return {
    ca: issue(issuer, authority.publicKey, IS_AUTHORITY, issuer, authority.privateKey),
    cert: issue(SERVER_NAME, server.publicKey, NAMES_SERVER, issuer, authority.privateKey),
    key: server.privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
  };
}
