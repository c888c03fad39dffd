import type { Places } from "../core/rules.ts";
import type { Extent } from "../policy/confinement.ts";
import { disarmNew } from "./aftermath.ts";
import { type Profile, type Scene, sceneOf } from "./profile.ts";
import { Survey } from "./survey.ts";

/** What it takes to clear up after a command whose host has died. */
export interface Orphan {
  trees: Extent[];
  places: Pick<Places, "roots" | "home">;
  profile: Profile;
  targets: Scene["targets"];
  placeholders: readonly string[];
}

const NO_RULES = { picksOut: () => false, limitBy: () => undefined };

export async function disarmAfter({ trees, places, profile, targets }: Orphan): Promise<void> {
  const findings = await Promise.all(trees.map((tree) => new Survey(tree, NO_RULES).findings()));
  disarmNew(targets, sceneOf(findings.flat(), places), profile);
}

export { removePlaceholder } from "./placeholders.ts";
