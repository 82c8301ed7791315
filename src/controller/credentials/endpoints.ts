import { isIP } from "node:net";
import { InputError, RefusedError } from "../../index.ts";
import { inRange } from "../../model/ip-ranges.ts";
import { printable } from "../../model/text.ts";

type Matcher = (url: URL) => boolean;

function matcherOf(text: string): Matcher {
  const [, address = "", bits] = /^([0-9a-f:.]+)\/(\d{1,3})$/i.exec(text) ?? [];
  if (isIP(address) && Number(bits) <= (isIP(address) === 4 ? 32 : 128)) {
    return ({ protocol, hostname }) => protocol === "https:" && inRange(hostname.replace(/^\[|\]$/g, ""), text);
  }
  const plain = text.replace("://*.", "://");
  if (!/^https?:\/\/[^*]+$/.test(plain) || !URL.canParse(plain)) {
    const forms = "https://keystone.example:5000, https://*.elb.amazonaws.com:6443 or 203.0.113.0/24";
    throw new InputError(
      "bad-allow",
      printable(`--allow-endpoint takes a URL or a range, such as ${forms}, not "${text}".`),
    );
  }
  const allowed = new URL(plain);
  const path = allowed.pathname.replace(/\/*$/, "/");
  return ({ protocol, hostname, port, pathname }) =>
    protocol === allowed.protocol &&
    port === allowed.port &&
    (plain === text ? hostname === allowed.hostname : hostname.endsWith(`.${allowed.hostname}`)) &&
    // A server may decode these into a path outside the allowed one.
    !/%(2f|5c|2e)|;/i.test(pathname) &&
    `${pathname}/`.startsWith(path);
}

/** Whoever writes a Secret must not be able to aim the operator's requests at a host of their choosing. */
export function endpointGuard(allowed: readonly string[]): (url: URL, source: string) => void {
  const matchers = allowed.map(matcherOf);
  return (url, source) => {
    if (matchers.some((matches) => matches(url))) return;
    const message = `${source} points to ${url.origin}${url.pathname}, which the operator may not contact. It needs --allow-endpoint ${url.origin}.`;
    throw new RefusedError("endpoint-not-allowed", printable(message));
  };
}
