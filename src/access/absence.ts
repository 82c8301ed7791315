import { askTwice, type Looks } from "../model/second-look.ts";
import { afresh, type View } from "./view.ts";

/** How the engine applies the policy of `askTwice` before it believes an absence. */
export function lookTwice<Answer>(
  view: View,
  look: (view: View, first?: Answer) => Promise<Answer>,
  restsOnAbsence: (first: Answer) => boolean,
): Promise<Looks<Answer>> {
  return askTwice(view, afresh, look, restsOnAbsence);
}
