// k3s restores etcd at the snapshot's revision. Whatever watches the API then waits for a revision that is far ahead,
// and goes on acting on the cluster from before, until it is restarted.
import { shellLine } from '../../../clients/ssh/remote-host.js';
import { controllersIn } from '../../../model/kube/controllers.js';
import type { ClusterView } from '../../../model/kube/view.js';
import { Failure, messageOf, Stopped } from '../../../model/util/errors.js';
import { listed } from '../../../model/util/text.js';
import type { Guard } from '../../engine/guard.js';
import {
  askUntilAnswered,
  done,
  missing,
  type RunnerOptions,
  runSteps,
  type Step,
  waiting,
} from '../../engine/runner.js';
import { type Session, stoppable } from '../../engine/session.js';
import { LockLost } from '../../exclusion/lock.js';
import { restartUnit, USUAL_AGENT_UNIT } from './commands.js';
import { type K3sAgent, readAgent, type Worker } from './servers.js';
import { run } from './steps.js';

/** An agent that systemd has had to start this often is not going to stay up. */
const MOST_CRASHES = 3;

/** Restarts k3s on the workers, one at a time, and remembers which of them still need that. */
export class AgentRestarts {
  readonly restarted: string[] = [];
  /** The workers that still need a restart, each with the reason if there is one. */
  private readonly owed = new Map<string, string>();

  constructor(private readonly workers: readonly Worker[]) {
    for (const { server } of workers) this.owed.set(server.name, '');
  }

  get notRestarted(): string[] {
    return [...this.owed.keys()];
  }

  /** A sentence or two for each of those. */
  get remarks(): string[] {
    return [...this.owed].map(([name, reason]) => {
      const unit = this.workers.find(({ server }) => server.name === name)?.unit;
      return `${restartAdvice(name, unit)}${reason && `\nThe cause: ${reason}`}`;
    });
  }

  /** For Nodes whose servers we cannot log in to, such as an autoscaler's. */
  cannotReach(names: readonly string[]): void {
    for (const name of names) this.owed.set(name, 'it is not in the Terraform state.');
  }

  /** A failure on one worker does not stop the restarts of the others. */
  async carryOut(session: Session, guard: Guard): Promise<void> {
    for (const worker of this.workers) {
      const { name, id } = worker.server;
      const fence = guard.fence({ name, serverId: id, isControlPlane: false });
      try {
        if (await restart(session, worker, { ...stoppable(session, name), fence })) this.restarted.push(name);
        this.owed.delete(name);
      } catch (error) {
        if (!isOfOneWorker(error)) throw error;
        this.owed.set(name, error.message);
      }
    }
  }
}

function restartAdvice(name: string, unit = USUAL_AGENT_UNIT): string {
  return (
    `k3s was not restarted on ${name}, whose kubelet may go on acting on the cluster from before the restore. ` +
    `Do not restore again. As root there, run: systemctl restart ${unit}`
  );
}

/** A worker that is off, or whose k3s is stopped, has no cache, and is left as it is. */
async function restart(session: Session, worker: Worker, options: RunnerOptions): Promise<boolean> {
  const find = async (): Promise<{ agent: K3sAgent; invocation: string } | undefined> => {
    const { server } = worker;
    if (server.status !== 'running' && (await session.hetzner.server(server.id)).status === 'off') return undefined;
    const agent = await readAgent(session, server);
    const k3s = agent.guest.k3s('agent');
    const [{ activeState }, invocation] = await Promise.all([k3s.state(), k3s.invocation()]);
    return ['inactive', 'failed'].includes(activeState) ? undefined : { agent, invocation };
  };
  const found = await askUntilAnswered('find k3s-agent', 'answer', find, options);
  if (!found) return false;

  const { agent, invocation } = found;
  const k3s = agent.guest.k3s('agent');
  const step: Step = {
    name: 'restart k3s-agent',
    limit: 'boot',
    async check() {
      if ((await k3s.invocation()) === invocation) return missing('it is still the process from before');
      const { active, activeState, subState, restarts } = await k3s.state();
      if (!active && restarts >= MOST_CRASHES) throw new Failure(`${agent.setup.unit} keeps crashing.`);
      return active ? done() : waiting(`k3s is ${activeState} (${subState})`);
    },
    act: () => run({ commandLimitMs: options.timeouts.answer }, agent, restartUnit(agent.setup.unit)),
  };
  await runSteps([step], options).catch(async (error: unknown) => {
    if (!isOfOneWorker(error)) throw error;
    throw new Failure(`${error.message}\nThe end of its journal:\n${await k3s.journalTail(10).catch(messageOf)}`);
  });
  return true;
}

function isOfOneWorker(error: unknown): error is Failure {
  return error instanceof Failure && !(error instanceof LockLost || error instanceof Stopped);
}

/** Restarting pods is left to the operator, because one of them may be a database or the only ingress. */
export function controllerAdvice(view: ClusterView, kubectl: readonly string[]): string[] {
  const { workloads, pods } = controllersIn(view);
  const commands = workloads.map(
    ({ namespace, resources }) => `  ${shellLine([...kubectl, '-n', namespace, 'rollout', 'restart', ...resources])}`,
  );
  return [
    commands.length > 0 ? `${STALE_PODS} Restart these now:` : UNKNOWN_CONTROLLERS,
    ...commands,
    ...(pods.length > 0
      ? [`Restart these too, through their operator if they have one (kubectl cnpg restart): ${listed(pods, 20)}.`]
      : []),
  ];
}

const STALE_PODS =
  'Still to do: pods that watch the Kubernetes API remember the cluster from before the restore, until they are restarted.';

export const UNKNOWN_CONTROLLERS = `${STALE_PODS} Run \`kubectl -n NAMESPACE rollout restart deployment/NAME\` for CoreDNS, the ingress and CSI controllers, and each operator.`;
