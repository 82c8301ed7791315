// What a search by tag says it has not looked at, as follows from the kinds that there are.

import { pluralOf } from "../../kit/index.ts";
import { KINDS } from "../kinds/index.ts";

// What people expect a search to cover, in the order in which they know them. One is searched once it has a kind.
const EXPECTED = "Nova Neutron Cinder Glance Octavia Swift Manila Designate Barbican Heat Magnum".split(" ");

const contents = KINDS.filter(({ goals, selectedBy }) => goals.deleted && selectedBy?.includes("name"));
const titles = new Set(contents.map(({ service }) => service.title));
const searched = [...new Set([...EXPECTED, ...titles])].filter((title) => titles.has(title));
const unsearched = EXPECTED.filter((title) => !titles.has(title));
const untagged = contents
  .filter(({ selectedBy }) => !selectedBy?.includes("tag"))
  .map(pluralOf)
  .reverse();

const inWords = (items: readonly string[]): string => new Intl.ListFormat("en-GB").format(items);

export const TAG_CAVEAT =
  `Only the login's own project was searched, in ${inWords(searched)}, except any of those that the cloud lacks or that your settings turn off. ` +
  `${inWords(untagged).replace(/^./, (first) => first.toUpperCase())} have no tags. ` +
  `${inWords(unsearched)} were not searched.`;
