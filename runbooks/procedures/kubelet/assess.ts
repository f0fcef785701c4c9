import type { GuardedFile } from '../../../clients/guest/kubelet-files.js';
import { type Concern, refusal } from '../../../model/consent/concern.js';
import type { Configz, Pod, StatsSummary } from '../../../model/kube/objects.js';
import { dropInText, parseFlag } from '../../../model/kubelet/arguments.js';
import { fitConcerns } from '../../../model/kubelet/fit.js';
import { type Load, loadOf } from '../../../model/kubelet/load.js';
import { listConcerns } from '../../../model/kubelet/kube-hetzner.js';
import { type Outlook, outlookOf, type PlannedKubelet } from '../../../model/kubelet/outlook.js';
import type { Guest } from '../../fleet/guests.js';
import type { PlannedFleet, ManagedNode } from '../../fleet/fleet.js';
import { askUntilAnswered, StepTimeout } from '../../engine/runner.js';
import { type Session, stoppable } from '../../engine/session.js';
import { attempt } from '../../fleet/reader.js';
import { awaitsWriter, type Intent } from './intent.js';
import { readNodeFiles } from './node-files.js';

export const COMMAND = 'kubelet apply';

/** One node: what it has, what it is to have, and what that takes. */
export interface Assessment {
  readonly target: ManagedNode;
  readonly guest: Guest;
  readonly intent: Intent;
  readonly file: GuardedFile;
  readonly outlook: Outlook;
  readonly load: Load;
  readonly work: PlannedKubelet['work'];
  /** About this node, without its name. */
  readonly concerns: readonly Concern[];
}

export type NodeConcerns = Pick<Assessment, 'target' | 'concerns'>;

export async function assess(
  session: Session,
  fleet: PlannedFleet,
  target: ManagedNode,
  planned: Intent,
  pods: readonly Pod[],
): Promise<Assessment | NodeConcerns> {
  const { name, node, server } = target;
  const guest = fleet.guests.answered.get(name);
  if (!guest || !node) {
    const { reason, remedy } = fleet.guests.silent.get(name) ?? {
      reason: node ? `the server is ${server.status}` : 'its Node has been deleted',
      remedy: 'Bring it back first.',
    };
    return { target, concerns: [refusal('ssh', `Its files cannot be read: ${reason}`, remedy)] };
  }
  const read = async (): Promise<[Configz, StatsSummary | undefined]> =>
    Promise.all([session.kubernetes.configz(target.nodeName), readStats(session, target.nodeName)]);
  const quietly = { ...stoppable(session, name), emit: (): void => undefined };
  try {
    const [configz, stats] = await askUntilAnswered('read the kubelet', 'answer', read, quietly);
    const { intent, file, change } = await readNodeFiles(guest.host, guest.setup, target, planned);
    const outlook = outlookOf(change, node, configz);
    const load = loadOf(pods, stats);
    const work = await workFor(target, intent, file, outlook);
    const inUse = change.argsNow.map((argument) => parseFlag(argument).name);
    const concerns = [
      ...(intent.module ? listConcerns(intent.module.lists, inUse) : []),
      ...outlook.concerns,
      ...(work === 'none' ? [] : fitConcerns(outlook, load)),
      ...discardingFiles(guest, file.path),
    ];
    return { target, guest, intent, file, outlook, load, work, concerns };
  } catch (error) {
    if (!(error instanceof StepTimeout)) throw error;
    return { target, concerns: [refusal('kubelet-silent', error.message, 'See "journalctl -u k3s*" there.')] };
  }
}

export async function readStats({ kubernetes }: Session, nodeName: string): Promise<StatsSummary | undefined> {
  return (await attempt(() => kubernetes.statsSummary(nodeName))).value;
}

export function isResumed({ marker }: ManagedNode): boolean {
  return marker?.command === COMMAND;
}

async function workFor(
  target: ManagedNode,
  intent: Intent,
  file: GuardedFile,
  { inForce }: Outlook,
): Promise<Assessment['work']> {
  if (isResumed(target) || (await file.isGuarded())) return 'resume';
  if (!inForce || awaitsWriter(intent)) return 'restart';
  return intent.module || (await file.read()) === dropInText(intent.wanted) ? 'none' : 'record';
}

function discardingFiles({ setup }: Guest, path: string): Concern[] {
  return setup.files
    .filter((file) => file.path !== setup.configFile && (path === setup.configFile || file.path > path))
    .filter(({ options }) => 'kubelet-arg' in options)
    .map((file) =>
      refusal(
        'overridden',
        `${file.path} is read after ${path}, and its kubelet-arg discards every argument before it.`,
        'Write kubelet-arg+ there.',
      ),
    );
}
