import type { AddressParts } from "./address.ts";
import type { JsonObject } from "./resource.ts";

/** What a provider makes of one resource in a Terraform state. */
export interface TerraformReading {
  /** What deleting it deletes. They have no scope. */
  readonly targets?: readonly AddressParts[];
  /** The ids of what it is a setting of, or a part of. If one of those is deleted, it goes too and needs no target. */
  readonly goesWith?: readonly string[];
  /** Why Terraform itself would not delete it. */
  readonly retainedBecause?: string;
  /** Its targets are volumes or databases, to be copied before they are deleted. */
  readonly finalSnapshot?: boolean;
  /** What that copy is to be called. */
  readonly finalSnapshotName?: string;
  /** Where it is, as far as its own attributes tell, in the terms of `Identity`. */
  readonly account?: string;
  readonly region?: string;
}

export interface TerraformSupport {
  /** What the names of its resource types start with, such as `aws_`. */
  readonly prefix: string;
  /** A scope is a region, so the state must give it. Otherwise the default scope is checked against the state. */
  readonly scopeIsRegion: boolean;
  /** A reader for one state, whose resources `all` gives by type. With neither targets nor `goesWith`, a type is not handled. */
  reader(all: (type: string) => readonly JsonObject[]): (type: string, attributes: JsonObject) => TerraformReading;
}

/** An attribute that holds text. Terraform writes one that is unset as null or as the empty string. */
export function textAt(attributes: JsonObject, name: string): string | undefined {
  const value = attributes[name];
  return typeof value === "string" && value ? value : undefined;
}
