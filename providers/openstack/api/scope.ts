// A scope is an entry of clouds.yaml, as in `prod`, or one region of an entry, as in `prod+region=North`.

// A bare + would not do, since an entry's name may have one.
const REGION_MARK = "+region=";

export function scopeIn(entry: string, region: string): string {
  return `${entry}${REGION_MARK}${region}`;
}

export function splitRegion(scope: string): { readonly entry: string; readonly region?: string } {
  const at = scope.lastIndexOf(REGION_MARK);
  const region = at > 0 ? scope.slice(at + REGION_MARK.length) : "";
  return region ? { entry: scope.slice(0, at), region } : { entry: scope };
}
