// One set of cases, which the sandbox and a real OpenStack must both pass. Where they differ, the sandbox is wrong.
import { compute } from "./compute.ts";
import { identity } from "./identity.ts";
import { network } from "./network.ts";
import { storage } from "./storage.ts";

export const cases = Object.entries({ ...identity, ...network, ...storage, ...compute });
