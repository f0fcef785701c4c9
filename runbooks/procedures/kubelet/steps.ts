import { readClusterView } from '../../../clients/kubernetes/cluster-view.js';
import { Failure, Unreachable } from '../../../model/util/errors.js';
import { etcdConcerns } from '../../../model/kube/etcd.js';
import { isReady } from '../../../model/kube/objects.js';
import { dropInText } from '../../../model/kubelet/arguments.js';
import { compare, describeDifference } from '../../../model/kubelet/comparison.js';
import { fitConcerns, loadOf } from '../../../model/kubelet/fit.js';
import { restartChanges } from '../../../model/kubelet/outlook.js';
import { counted } from '../../../model/util/text.js';
import { othersUp, refusalsIn } from '../resize/steps/get-ready.js';
import { done, missing, type Step, waiting, waitingOn } from '../../engine/runner.js';
import { readStats } from './assess.js';
import type { KubeletTurn } from './turn.js';

/** The checks that can have changed since the run began. */
export const preflight: Step<KubeletTurn> = {
  name: 'preflight',
  limit: 'answer',
  async check(turn) {
    const { session, run, nodeName, assessment } = turn;
    const [view, stats] = await Promise.all([
      readClusterView(turn.kubectl),
      readStats(session, nodeName),
      turn.readNode(),
      run.lock.assertHeld(),
    ]);
    turn.view = view;
    const load = loadOf(
      view.pods.filter((pod) => pod.spec.nodeName === nodeName),
      stats,
    );
    const fit = fitConcerns(assessment.outlook, load);
    return waitingOn(refusalsIn(turn, [...(await othersUp(turn)), ...etcdConcerns(view, nodeName), ...fit]));
  },
};

export const keepCopy: Step<KubeletTurn> = {
  name: 'keep the old file',
  limit: 'answer',
  async check(turn) {
    const { file } = turn.assessment;
    await turn.run.lock.assertHeld();
    turn.oldInvocation ??= await turn.k3s.service.invocation();
    return (await file.isGuarded()) ? done() : missing('there is no copy');
  },
  act: ({ assessment }) => assessment.file.guard(),
};

export const writeDropIn: Step<KubeletTurn> = {
  name: 'write',
  limit: 'answer',
  when: ({ assessment }) => assessment.intent.module === undefined,
  async check({ assessment: { file, intent } }) {
    return (await file.read()) === dropInText(intent.wanted) ? done(file.path) : missing(`${file.path} differs`);
  },
  act: ({ assessment: { file, intent } }) => file.write(dropInText(intent.wanted)),
};

/**
 * kube-hetzner's writer has done this already, unless it is set to leave the restart to kured. `configz` cannot show
 * all that it writes, so only a new process proves that its file is loaded, also if a killed run was the one to run it.
 */
export const restart: Step<KubeletTurn> = {
  name: 'restart k3s',
  limit: 'boot',
  when: ({ assessment }) => assessment.intent.module !== undefined || restartChanges(assessment.outlook),
  async check({ k3s, oldInvocation }) {
    const isNew = (await k3s.service.invocation()) !== oldInvocation;
    return isNew ? done() : missing('the old process is still running');
  },
  act: ({ k3s, session }) => k3s.restart(session.settings.timeouts.boot),
};

/** `Ready` and the boot id outlast a restart. `configz` is the new process itself speaking. */
export const inForce: Step<KubeletTurn> = {
  name: 'settings in force',
  limit: 'boot',
  async check(turn) {
    const [node, configz] = await Promise.all([turn.readNode(), turn.kubectl.configz(turn.nodeName)]).catch(
      (error: unknown) => {
        // Whatever the way to a starting kubelet answers, it is no reason yet to roll back.
        throw error instanceof Failure ? new Unreachable(error.message) : error;
      },
    );
    const comparison = compare(turn.assessment.outlook.expected, node, configz);
    const wrong = comparison.differences.filter(({ key }) => !key.startsWith('allocatable.'));
    if (wrong.length > 0) {
      throw new Failure(
        `The kubelet of ${turn.name} started with other values: ${wrong.map(describeDifference).join('; ')}.`,
      );
    }
    if (!isReady(node)) return waiting('the Node is not Ready');
    turn.comparison = comparison;
    const detail = `configz has ${counted(comparison.keysCompared, 'key')} as wanted, and allocatable is as computed`;
    return waitingOn(comparison.differences.map(describeDifference), detail);
  },
};

export const dropCopy: Step<KubeletTurn> = {
  name: 'drop the copy',
  limit: 'answer',
  async check({ k3s, assessment }) {
    if ((await k3s.upFor()) === undefined) return waiting('k3s is not running');
    await assessment.file.accept();
    return done();
  },
};

/** The same step, which ends at once if k3s crashes instead of waiting out its limit. */
export function whileUp(step: Step<KubeletTurn>): Step<KubeletTurn> {
  return {
    ...step,
    check: async (turn) => ((await turn.k3s.upFor()) === undefined ? waiting('k3s is not running') : step.check(turn)),
  };
}
