import { describeConcern, isRefusal } from '../../model/consent/concern.js';
import { describeCluster } from '../../model/consent/question.js';
import type { Backup } from '../../model/stored/snapshot.js';
import { Failure } from '../../model/util/errors.js';
import { snapshotConcerns } from '../checks/snapshot-room.js';
import { exclusively } from '../engine/exclusive.js';
import { Guard } from '../engine/guard.js';
import { NodeHandle } from '../engine/node.js';
import type { Session } from '../engine/session.js';
import { deliverVerdict } from '../engine/verdict.js';
import { snapshotSources } from '../fleet/guests.js';
import { readFleetWithoutPlan } from '../fleet/read.js';
import { backUp } from '../steps/back-up.js';

/** The `snapshot` command. */
export async function takeSnapshot(session: Session, namePrefix: string): Promise<Backup> {
  const fleet = await readFleetWithoutPlan(session);
  const [source] = snapshotSources(fleet.guests);
  const target = fleet.nodes.find(({ name }) => name === source?.host.name);
  const concerns = await session.ask('room for the snapshot', () => snapshotConcerns(source));
  const refusals = concerns.filter(isRefusal).map((concern) => describeConcern({ ...concern, risk: undefined }));
  if (!source || !target || refusals.length > 0) {
    const silences = fleet.nodes.flatMap(({ name, role }) =>
      role === 'worker' ? [] : (fleet.guests.silent.get(name)?.reason ?? []),
    );
    throw new Failure(['No snapshot was taken.', ...refusals, ...silences].join('\n'));
  }
  const cost = concerns.map((concern) => `${describeConcern(concern)} `).join('');
  const cluster = describeCluster(await session.kubernetes.identity());
  await session.confirm(`${cost}Take snapshot ${namePrefix}-… on ${source.host.name} in ${cluster}, and copy it here?`);

  const holder = { session, guard: new Guard(session) };
  const node = new NodeHandle(session, fleet, target);
  const save = (): Promise<Backup> =>
    session.ask('snapshot', () => backUp(holder, node, source, namePrefix), 'snapshot');
  if (source.setup.datastore === 'etcd') return save();
  // A copy of SQLite stops k3s, so no other run may be at work, and the cluster must be seen to be back.
  return exclusively(holder, 'snapshot', async () => {
    const backup = await save();
    await session.ask('Kubernetes API', () => session.kubernetes.requireReady(), 'boot');
    const { remarks } = await deliverVerdict(session, { start: fleet, subjects: [] });
    for (const message of remarks) session.emit({ type: 'notice', message });
    return backup;
  });
}
