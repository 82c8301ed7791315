// Kubernetes' own selectors, as its objects hold them.
import type { Tags } from "../../src/model/index.ts";

export interface LabelSelector {
  readonly matchLabels?: Tags;
  readonly matchExpressions?: readonly { key: string; operator: string; values?: readonly string[] }[];
}

/** An empty selector selects everything, and one with an unknown operator nothing. */
export function selectsLabels({ matchLabels, matchExpressions }: LabelSelector, labels: Tags = {}): boolean {
  const labelOf = (key: string): string | undefined => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  return (
    Object.entries(matchLabels ?? {}).every(([key, value]) => labelOf(key) === value) &&
    (matchExpressions ?? []).every(({ key, operator, values }) => {
      const label = labelOf(key);
      const [exists, isListed] = [label !== undefined, (values ?? []).some((value) => value === label)];
      const answers = { In: isListed, NotIn: !isListed, Exists: exists, DoesNotExist: !exists };
      return Reflect.get(answers, operator) === true;
    })
  );
}
