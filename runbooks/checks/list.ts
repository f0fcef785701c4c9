import { type Concern, withConsent } from '../../model/consent/concern.js';
import { absence, unreadDetails } from './absence.js';
import { access } from './access.js';
import type { Check, Moment, Subject } from './check.js';
import { configuration } from './configuration.js';
import { diskRoom } from './disk-room.js';
import { initialHealth, lastSoak } from './health.js';
import { memoryRoom } from './memory-room.js';
import { operatorControls } from './operator-controls.js';
import { otherNodes } from './other-nodes.js';
import { removal } from './removal.js';
import { selfDependency } from './self-dependency.js';
import { snapshotRoom } from './snapshot-room.js';
import { serverTypes, undoneResizes } from './types.js';

/** Every preflight check, of every procedure. Their concerns are shown in this order. */
const CHECKS: readonly Check[] = [
  otherNodes,
  undoneResizes,
  serverTypes,
  configuration,
  access,
  operatorControls,
  diskRoom,
  snapshotRoom,
  selfDependency,
  lastSoak,
  initialHealth,
  absence,
  removal,
  memoryRoom,
  unreadDetails,
];

/** All that the checks find, at once, with the risks that were accepted turned into warnings. */
export async function runChecks(moment: Moment, subject: Subject): Promise<Concern[]> {
  const found = await Promise.all(
    CHECKS.filter(({ at }) => at.includes(moment)).map(async ({ run }) => run(subject, moment)),
  );
  return withConsent(found.flat(), subject.session.accepted);
}
