import type { Survey } from "../core/survey.ts";
import type { Model } from "./state.ts";

export function surveyModel(model: Model, survey: Survey): void {
  const { applications, units, machines, storage, relations, offers, saas, annotations } = model;
  const contents = [applications, units, machines, storage, relations, offers, saas].flatMap((all) => [
    ...all.values(),
  ]);
  for (const { uid, dying } of [model, ...contents]) if (dying) survey.leaving.add(uid);
  survey.tagged(model.uid, model.config, annotations.get(`model-${model.uid}`));
  survey.holds.add(model.uid, ...contents.map(({ uid }) => uid));
  for (const { uid, name } of applications.values()) {
    survey.tagged(uid, annotations.get(`application-${name}`));
    survey.takes.add(model.uid, uid);
  }
  for (const { uid, application, machine = "" } of units.values()) {
    for (const arrows of [survey.holds, survey.takes]) arrows.add(applications.get(application)?.uid, uid);
    survey.needs.add(uid, machines.get(machine)?.uid);
  }
}
