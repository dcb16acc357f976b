import type { Suite } from "../../evals/task.ts";
import { siblingsOf } from "../../skills/siblings.ts";
import type { Skill } from "../../skills/skill.ts";
import {
  type CheckContext,
  expectsChoice,
  withExpectations,
} from "../../suites/evalsJson/expectations.ts";
import type { Session } from "../session.ts";
import type { Plan } from "./plan.ts";

export interface FitOptions {
  /** Whether to plan with no agent, and so for no call. */
  isIdle?: boolean;
  /** With no agent, whether to plan for one that can be offered skills. */
  offers?: boolean;
  /** Stands in for the session's own. */
  allowShell?: boolean;
}

/** The suite as this agent can be tested on it, and the skills that it offers beside its own. */
export async function fitSuite(
  session: Session,
  { member, skill, suitePath }: Pick<Plan, "member" | "skill" | "suitePath">,
  stated: Suite,
  options: FitOptions,
): Promise<Pick<Plan, "suite" | "siblings">> {
  const abilities = stated.tasks.some(({ expects }) => expects)
    ? await abilitiesFor(session, options)
    : undefined;
  const isOffered = stated.tasks.some(({ offered, expects }) =>
    offered || abilities?.offers && expectsChoice(expects)
  );
  const siblings = isOffered
    ? await siblingsOf(
      member,
      session.project.root,
      suitePath,
      (message) => session.say("warning", message),
    )
    : new Map<string, Skill>();
  const suite = abilities
    ? await withExpectations(stated, { abilities, member: member.name, skill, siblings })
    : stated;
  return { suite, siblings };
}

/** The most that the agent can show. */
async function abilitiesFor(
  session: Session,
  { isIdle, offers = true, allowShell = session.settings.allowShell ?? false }: FitOptions,
): Promise<CheckContext["abilities"]> {
  // A command always has a shell, but most report no calls, so the flag has to be given.
  if (isIdle) return { offers, toolCalls: true, shell: allowShell };
  const agent = await session.agent();
  const { abilities } = await agent.withTools?.() ?? agent;
  return { ...abilities, shell: abilities.shell && allowShell };
}
