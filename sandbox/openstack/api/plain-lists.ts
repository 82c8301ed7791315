// Records that can only be listed, such as volume groups. Nothing refers to them, and they hold nothing.
import { ok, type Route } from "./service.ts";

export function plainList(path: string, key: string, since?: number): Route {
  return {
    on: `GET ${path}`,
    since,
    handle({ state, account, query }) {
      const project = (account.admin && query.get("project_id")) || account.projectId;
      return ok({ [key]: state.plainRecords.filter((each) => each.path === path && each.project_id === project) });
    },
  };
}
