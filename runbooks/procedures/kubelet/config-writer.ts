// kube-hetzner writes each node's config.yaml, and restarts its k3s, from one Terraform resource.
import { StalePlan } from '../../../clients/terraform/failures.js';
import type { SavedPlan } from '../../../clients/terraform/port.js';
import { refusalsOf } from '../../../inspector/inspect.js';
import type { Work } from '../../engine/procedure.js';
import { done, NotYet, once, type Step } from '../../engine/runner.js';
import { asConcern, planRefused } from '../../fleet/node-plan.js';
import type { Assessment } from './assess.js';
import { awaitsWriter } from './intent.js';

/** The step that inspects the writer's plan, and the one that applies that plan. */
export function writerSteps(
  { session, guard, node }: Work,
  { intent, outlook }: Assessment,
): { plan: Step; apply: Step } {
  const { address, action } = intent.module?.writer ?? {};
  const when = (): boolean => intent.module !== undefined && (awaitsWriter(intent) || !outlook.inForce);
  let inspected: SavedPlan | undefined;

  const inspect = async (): Promise<SavedPlan> => {
    const terraform = await session.project.terraform();
    // After a rollback or a manual edit, the state records a file that the node does not have.
    const saved = await terraform.plan({ target: address, replace: action === 'no-op' ? address : undefined });
    const findings = refusalsOf(saved.plan, { expect: 'kubelet', node: String(node.serverId), targeted: true });
    if (findings.length > 0) throw planRefused(node.name, findings.map(asConcern));
    return (inspected = saved);
  };
  const apply = async (): Promise<void> => {
    const saved = inspected ?? (await inspect());
    inspected = undefined;
    await guard.applyPlan('restart k3s', node, saved).catch((error: unknown) => {
      throw error instanceof StalePlan ? new NotYet(error.message) : error;
    });
  };
  const check: Step['check'] = () => inspect().then(() => done(`one run of ${String(address)}, and no server change`));
  return {
    plan: { name: 'plan and inspect', limit: 'plan', when, check },
    apply: { ...once('apply', 'plan', apply), when },
  };
}
