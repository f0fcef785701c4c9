import { podsOn } from '../../../model/kube/view.js';
import { describeConcern, isRefusal, withConsent } from '../../../model/consent/concern.js';
import { isReady } from '../../../model/kube/objects.js';
import { dropInText } from '../../../model/kubelet/arguments.js';
import { compare, describeDifference } from '../../../model/kubelet/comparison.js';
import { fitConcerns } from '../../../model/kubelet/fit.js';
import { loadOf } from '../../../model/kubelet/load.js';
import { restartChanges } from '../../../model/kubelet/outlook.js';
import { Failure, Unreachable } from '../../../model/util/errors.js';
import { counted } from '../../../model/util/text.js';
import type { Work } from '../../engine/procedure.js';
import { done, missing, once, NotYet, type Step, waiting, waitingOn } from '../../engine/runner.js';
import { type Assessment, readStats } from './assess.js';
import { expectedAfterWriter } from './node-files.js';
import { K3sWatch } from './watch-k3s.js';

/** The steps that change one node's kubelet settings. */
export class SettingsChange {
  readonly k3s: K3sWatch;
  /** The k3s process that ran before anything was changed. Undefined until the change has begun. */
  private oldInvocation: string | undefined;

  constructor(
    private readonly work: Work,
    private readonly assessment: Assessment,
  ) {
    const { host, setup } = assessment.guest;
    this.k3s = new K3sWatch(work.session, host, setup.role);
  }

  get hasBegun(): boolean {
    return this.oldInvocation !== undefined;
  }

  async isOldProcess(): Promise<boolean> {
    return (await this.k3s.service.invocation()) === this.oldInvocation;
  }

  /** For the preflight: whether the pods that are on the node by now still fit. */
  async misfits(): Promise<string[]> {
    const { session, node } = this.work;
    const pods = podsOn(node.fleet.view, node.nodeName);
    const concerns = fitConcerns(this.assessment.outlook, loadOf(pods, await readStats(session, node.nodeName)));
    return withConsent(concerns, session.accepted).filter(isRefusal).map(describeConcern);
  }

  keepCopy(): Step {
    const { file } = this.assessment;
    return {
      name: 'keep the old file',
      limit: 'answer',
      check: async () => {
        this.oldInvocation ??= await this.k3s.service.invocation();
        return (await file.isGuarded()) ? done() : missing('there is no copy');
      },
      act: () => file.guard(),
    };
  }

  writeDropIn(): Step {
    const { file, intent } = this.assessment;
    const text = dropInText(intent.wanted);
    return {
      name: 'write',
      limit: 'answer',
      when: () => intent.module === undefined,
      check: async () => ((await file.read()) === text ? done(file.path) : missing(`${file.path} differs`)),
      act: () => file.write(text),
    };
  }

  /**
   * kube-hetzner's writer has done this already, unless it is set to leave the restart to kured. `configz` cannot show
   * all that it writes, so only a new process proves that its file is loaded, also if a killed run was the one to run it.
   */
  restart(): Step {
    const { guard, node } = this.work;
    const { intent, outlook } = this.assessment;
    return {
      name: 'restart k3s',
      limit: 'boot',
      when: () => intent.module !== undefined || restartChanges(outlook),
      check: async () => ((await this.isOldProcess()) ? missing('the old process is still running') : done()),
      act: () => this.k3s.restart(guard, 'restart k3s', node),
    };
  }

  /** `Ready` and the boot id survive a restart of k3s. Only `configz` comes from the new process. */
  inForce(): Step {
    const { session, node } = this.work;
    const { guest, target, intent, outlook } = this.assessment;
    const check: Step['check'] = async () => {
      const [seen, configz] = await Promise.all([node.requireNode(), session.kubernetes.configz(node.nodeName)]).catch(
        (error: unknown) => {
          // An error from a kubelet that is still starting is no reason to roll back yet.
          throw error instanceof Failure ? new Unreachable(error.message) : error;
        },
      );
      const expected = intent.module ? await expectedAfterWriter(guest.host, target, intent) : outlook.expected;
      const { differences, keysCompared } = compare(expected, seen, configz);
      const wrong = differences.filter(({ key }) => !key.startsWith('allocatable.'));
      if (wrong.length > 0) {
        throw new Failure(
          `The kubelet of ${node.name} started with other values: ${wrong.map(describeDifference).join('; ')}.`,
        );
      }
      if (!isReady(seen)) return waiting('the Node is not Ready');
      const detail = `configz has ${counted(keysCompared, 'key')} as wanted, and allocatable is as computed`;
      return waitingOn(differences.map(describeDifference), detail);
    };
    return { name: 'settings in force', limit: 'boot', check };
  }

  dropCopy(): Step {
    return once('drop the copy', 'answer', async () => {
      if ((await this.k3s.upFor()) === undefined) throw new NotYet('k3s is not running');
      await this.assessment.file.accept();
    });
  }
}

/** After a rollback. Only a kubelet that runs answers `configz`. */
export function kubeletAnswers({ session, node }: Work): Step {
  return {
    name: 'node',
    limit: 'boot',
    async check() {
      const seen = await node.readNode();
      if (seen) await session.kubernetes.configz(node.nodeName);
      return seen && isReady(seen) ? done('Ready') : waiting('the Node is not Ready');
    },
  };
}
