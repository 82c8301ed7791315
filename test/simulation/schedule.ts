import type { Fault } from "../../sandbox/core/wire.ts";
import type { Silence } from "../../sandbox/kubernetes/api/watches.ts";
import type { Dice } from "./dice.ts";

/** How one command ends early. `at` counts its journal writes, or its API calls. */
export type Mishap =
  | { type: "crash-at-write"; at: number; written: "none" | "torn" | "all" }
  | { type: "disk-full"; at: number }
  | { type: "kill"; at: number }
  | { type: "interrupt"; at: number };

export interface Round {
  mishap?: Mishap;
  /** The journal, or the state of `reconcile`, is gone afterwards, as on a new CI runner. */
  forgets: boolean;
}

/** All that will go wrong. Which calls and operations it strikes is drawn as they happen. */
export interface Schedule {
  driver: "apply" | "saved-plan" | "reconcile";
  /** The share of calls that get each fault. */
  rates: Partial<Record<Fault, number>>;
  /** Never permitted: tagging, or the nth different action to be called. */
  denied?: "tagging" | number;
  /** The nth slow operation hangs for this long. */
  stall?: { nth: number; forMs: number };
  /** From the nth API call on, the watches of this type, or of all, deliver nothing. */
  silence?: { type: string; how: Silence; atCall: number };
  /** How far the client's clock is ahead of the clouds'. This one does not ease. */
  skewMs?: number;
  meddling?: {
    /** Someone else acts at the nth API call and at the nth change, counted over the whole seed. */
    atCall?: number;
    atChange?: number;
    /** And with this chance in each pause. */
    chance: number;
    /** The clouds' slow operations then stand still for this long, so that the run's later steps come well after. */
    lullMs: number;
    /** The watch that would tell of the change goes silent first. */
    unheard?: Silence;
  };
  /** The commands that run before the faults ease. */
  rounds: Round[];
}

const RATES = {
  throttle: [0.03, 0.2],
  "server-error": [0.03, 0.2],
  "lost-reply": [0.03, 0.2],
  hang: [0.01, 0.04],
  "proxy-page": [0.02, 0.1],
  stale: [0.1, 0.4],
  omit: [0.05, 0.3],
  shift: [0.1, 0.4],
  "expired-token": [0.01, 0.05],
} satisfies Partial<Record<Fault, number[]>>;

function drawMishap(dice: Dice, driver: Schedule["driver"]): Mishap {
  const journalled = driver === "reconcile" ? 0 : 1;
  const type = dice.weighted({ "crash-at-write": 6 * journalled, "disk-full": journalled, kill: 2, interrupt: 1 });
  if (type === "kill" || type === "interrupt") return { type, at: 1 + dice.below(120) };
  const at = 1 + dice.below(dice.pick([4, 8, 20]));
  return type === "disk-full" ? { type, at } : { type, at, written: dice.pick(["none", "torn", "all"] as const) };
}

const drawHow = (dice: Dice) => dice.weighted<Silence>({ connection: 3, cache: 1 });

function drawSilence(dice: Dice): Schedule["silence"] {
  const types = [
    "pods",
    "nodes",
    "namespaces",
    "persistentvolumeclaims",
    "persistentvolumes",
    "volumeattachments",
    "*",
  ];
  return { type: dice.pick(types), how: drawHow(dice), atCall: 1 + dice.below(60) };
}

function drawMeddling(dice: Dice): Schedule["meddling"] {
  const lullMs = dice.pick([0, 3000, 16_000, 16_000, 16_000, 16_000]);
  const unheard = dice.chance(0.5) ? drawHow(dice) : undefined;
  const moments = dice.pick([
    { chance: 0.9 },
    { chance: 0, atChange: 1 },
    { chance: 0, atChange: 1 + dice.below(4) },
    { chance: 0.3, atChange: 1 + dice.below(12) },
    { chance: 0.3, atCall: 1 + dice.below(100) },
  ]);
  return { lullMs, unheard, ...moments };
}

// Each seed has only some kinds of fault, since one that had them all would rarely get far enough to meet any.
export function drawSchedule(dice: Dice, actions: number): Schedule {
  const driver = dice.weighted({ apply: 70, "saved-plan": 18, reconcile: 12 });
  const mood = dice.weighted({ calm: 12, meddled: 28, stormy: 60 });
  const skewMs = dice.chance(0.15) ? dice.pick([400_000, 400_000, -400_000]) : undefined;
  if (mood === "calm") return { driver, skewMs, rates: {}, rounds: [] };
  const silence = dice.chance(0.15) ? drawSilence(dice) : undefined;
  if (mood === "meddled")
    return {
      driver,
      skewMs,
      silence,
      rates: {},
      meddling: drawMeddling(dice),
      rounds: [{ forgets: dice.chance(0.5) }],
    };
  const chosen = Object.entries(RATES).filter(() => dice.chance(0.25));
  const crashes = dice.chance(0.5);
  return {
    driver,
    skewMs,
    silence,
    rates: Object.fromEntries(chosen.map(([fault, rates]) => [fault, dice.pick(rates)])),
    denied: dice.chance(0.3) ? (dice.chance(0.1) ? "tagging" : 2 + dice.below(actions)) : undefined,
    stall: dice.chance(0.12) ? { nth: dice.below(4), forMs: dice.pick([10_000, 90_000, 3_600_000]) } : undefined,
    meddling: dice.chance(0.35) ? drawMeddling(dice) : undefined,
    rounds: Array.from({ length: crashes ? dice.pick([1, 1, 2, 3]) : 1 }, () => ({
      mishap: crashes ? drawMishap(dice, driver) : undefined,
      forgets: dice.chance(0.5),
    })),
  };
}
