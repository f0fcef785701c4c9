// kube-hetzner writes each node's config.yaml, and restarts its k3s, from one Terraform resource.
import { StalePlan } from '../../../clients/terraform/failures.js';
import { inspectPlan } from '../../../inspector/index.js';
import { describeConcern, isRefusal } from '../../../model/consent/concern.js';
import { Failure, Unreachable } from '../../../model/util/errors.js';
import { asConcern } from '../resize/node-plan.js';
import { done, missing, type Step } from '../../engine/runner.js';
import { awaitsWriter } from './intent.js';
import type { KubeletTurn } from './turn.js';

export const planWriter: Step<KubeletTurn> = {
  name: 'plan and inspect',
  limit: 'plan',
  when: mustRun,
  check: async (turn) => done(`${await inspectedPlan(turn)}, and no server change`),
};

export const runWriter: Step<KubeletTurn> = {
  name: 'apply',
  limit: 'plan',
  when: mustRun,
  check: ({ writerRan }) => (writerRan ? done() : missing('the config writer has not run')),
  async act(turn) {
    if (!turn.saved) await inspectedPlan(turn);
    const { saved } = turn;
    turn.saved = undefined;
    try {
      if (saved) await (await turn.session.project.terraform()).apply(saved);
    } catch (error) {
      throw error instanceof StalePlan ? new Unreachable(error.message) : error;
    }
    turn.writerRan = true;
  },
};

function mustRun({ assessment: { intent, outlook } }: KubeletTurn): boolean {
  return intent.module !== undefined && (awaitsWriter(intent) || !outlook.inForce);
}

/** Leaves a plan file that passed inspection in `turn.saved`, and says what is in it. */
async function inspectedPlan(turn: KubeletTurn): Promise<string> {
  const { address, action } = turn.assessment.intent.module?.writer ?? {};
  const terraform = await turn.session.project.terraform();
  // After a rollback or an edit by hand, the state believes in a file that the node does not have.
  const saved = await terraform.plan({ target: address, replace: action === 'no-op' ? address : undefined });
  const { findings } = inspectPlan(saved.plan, { expect: 'kubelet', node: String(turn.serverId), targeted: true });
  const refusals = findings.filter(isRefusal).map(asConcern).map(describeConcern);
  if (refusals.length > 0) throw new Failure([`The plan for ${turn.name} is refused:`, ...refusals].join('\n  '));
  turn.saved = saved;
  return `one run of ${String(address)}`;
}
