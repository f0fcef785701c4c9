import { changedAttributes, shown } from '../attributes.js';
import { isEmpty } from '../json.js';
import { runsCommands, triggersOf } from '../kube-hetzner.js';
import { changesMembers } from '../member.js';
import { destroys, isServer, isVolume, type Change } from '../plan.js';
import type { Observation, Rule, Subject } from '../subject.js';

type ChangeRule = (change: Change, subject: Subject) => Observation | undefined;

/** The first of these that applies decides on a change. The last applies to everything, so no change goes unchecked. */
const BY_KIND: readonly ChangeRule[] = [
  unknownAction,
  deposedObject,
  forgotten,
  serverDestroyed,
  serverCreated,
  volumeChange,
  serverCutOff,
  commands,
  anythingElse,
];

/** Everything but the in-place updates of servers, which are judged by attribute. */
export const CHANGE_RULES: readonly Rule[] = [imports, otherChanges];

const SEPARATELY = 'Apply that separately.';
const SCALE = '"k3s-rescale scale" adds and retires nodes safely, one at a time.';
const REPLACING_ATTRIBUTES = ['image', 'location', 'datacenter', 'ssh_keys', 'user_data'];

function imports(subject: Subject): Observation[] {
  return subject.pending
    .filter(({ importing }) => importing)
    .map((change) => ({
      ...stateSurgery(change, subject),
      rule: 'import',
      message: 'the plan would import this object',
    }));
}

function otherChanges(subject: Subject): Observation[] {
  const expected = expectedWriters(subject);
  return subject.pending
    .filter((change) => !subject.member?.changes.has(change))
    .filter((change) => change.deposed || !(isJudgedElsewhere(change) || expected.has(change.address)))
    .flatMap((change) => {
      for (const rule of BY_KIND) {
        const observation = rule(change, subject);
        if (observation) return { ...observation, address: change.address };
      }
      return [];
    });
}

function isJudgedElsewhere(change: Change): boolean {
  return change.action === 'no-op' || (isServer(change) && change.action === 'update');
}

function expectedWriters({ mode, writers, resizes, pending }: Subject): Set<string> {
  if (mode === 'kubelet' || mode === 'routine') return new Set(writers.map(({ address }) => address));
  if (mode !== 'resize') return new Set();
  const resized = new Set(resizes.map(({ address }) => address));
  const following = new Set(pending.filter(followsMemory).map(({ address }) => address));
  const own = writers.filter(({ serverAddress, file }) => resized.has(serverAddress) && file === 'config.yaml');
  return new Set(own.map(({ address }) => address).filter((address) => following.has(address)));
}

/** kube-hetzner 3.x, whose writers are `terraform_data`, derives a node's reservations from its memory. */
function followsMemory(change: Change): boolean {
  if (change.type !== 'terraform_data' || change.action !== 'replace') return false;
  const [before, after] = [triggersOf(change.before), triggersOf(change.after)];
  return changedAttributes({ ...change, before, after, unknown: {} }).join() === 'config';
}

function unknownAction({ action }: Change): Observation | undefined {
  if (action !== 'unknown') return undefined;
  return {
    rule: 'unknown-action',
    severity: 'refusal',
    message: 'this version does not know what the plan would do here',
    remedy: 'Update k3s-rescale.',
  };
}

function deposedObject(change: Change, subject: Subject): Observation | undefined {
  if (!change.deposed) return undefined;
  return {
    ...stateSurgery(change, subject),
    rule: 'deposed-object',
    message: `the plan would ${change.action} an object left over from a failed replacement`,
    ...((isServer(change) || isVolume(change)) && destruction(subject)),
  };
}

function forgotten(change: Change, subject: Subject): Observation | undefined {
  if (change.action !== 'forget') return undefined;
  const message = 'the plan would drop this from the state and leave it running';
  return { ...stateSurgery(change, subject), rule: 'forget', message };
}

function stateSurgery(change: Change, { mode }: Subject): Omit<Observation, 'rule' | 'message'> {
  const { address } = change;
  if (mode === 'routine' && !isServer(change) && !isVolume(change)) return { severity: 'warning', address };
  return { severity: 'refusal', address, remedy: SEPARATELY, waivable: true };
}

function destruction({ mode }: Subject): Pick<Observation, 'severity' | 'remedy' | 'waivable'> {
  const work = { resize: 'a resize', add: 'an addition', retire: 'a retirement' };
  return mode === 'resize' || changesMembers(mode)
    ? { severity: 'refusal', remedy: `Take that change out. In ${work[mode]}, it cannot be waived.`, waivable: false }
    : { severity: 'refusal', remedy: 'Take that change out, unless it is intended.', waivable: true };
}

function serverDestroyed(change: Change, subject: Subject): Observation | undefined {
  if (!isServer(change) || !destroys(change)) return undefined;
  const message = `the plan would ${change.action} ${shown(change, 'before', 'name')}, and all that is on its disk`;
  const base = { ...destruction(subject), rule: 'server-destroyed', message } as const;
  if (change.reason === 'replace_because_tainted') {
    return {
      ...base,
      message: `${message}, because it is tainted`,
      remedy: 'If it is healthy, run: terraform untaint ADDRESS',
    };
  }
  const causes = changedAttributes(change).filter(
    (name) => REPLACING_ATTRIBUTES.includes(name) && name in change.after,
  );
  if (change.action === 'delete') return { ...base, remedy: `${base.remedy ?? ''} ${SCALE}` };
  if (causes.length === 0) return base;
  return {
    ...base,
    message: `${message}, because of a change to ${causes.join(' and ')}`,
    remedy: 'Take that change out, or have the server ignore it:',
    fix: `lifecycle {\n  ignore_changes = [${causes.join(', ')}]\n}`,
  };
}

function serverCreated(change: Change, { mode }: Subject): Observation | undefined {
  if (!isServer(change)) return undefined;
  const base = { rule: 'server-created', message: 'the plan would create this server' } as const;
  if (mode === 'routine') return { ...base, severity: 'note' };
  return { ...base, severity: 'refusal', remedy: `${SEPARATELY} ${SCALE}`, waivable: !changesMembers(mode) };
}

function volumeChange(change: Change, subject: Subject): Observation | undefined {
  if (!isVolume(change)) return undefined;
  const rule = 'volume-change';
  const isAttachment = change.type === 'hcloud_volume_attachment';
  const message = `the plan would ${change.action} this ${isAttachment ? 'attachment' : 'volume'}`;
  if (destroys(change)) {
    return {
      ...destruction(subject),
      rule,
      message: `${message}, ${isAttachment ? 'which detaches the volume' : 'and its data'}`,
    };
  }
  const detaches = !isEmpty(change.before.server_id) && changedAttributes(change).includes('server_id');
  if (subject.mode === 'routine' && !detaches) return { rule, severity: 'note', message };
  const effect = detaches ? ', which detaches it from its server' : '';
  return { rule, severity: 'refusal', message: message + effect, remedy: SEPARATELY, waivable: true };
}

/** Resources beside a server that take it off the network, though the server's own entry is a no-op. */
function serverCutOff(change: Change): Observation | undefined {
  const base = { rule: 'server-disrupted', severity: 'refusal', remedy: SEPARATELY, waivable: true } as const;
  if (change.type === 'hcloud_server_network' && destroys(change)) {
    return { ...base, message: `the plan would ${change.action} this, which drops a server's private link` };
  }
  if (change.type !== 'hcloud_primary_ip' || isEmpty(change.before.assignee_id)) return undefined;
  if (!destroys(change) && !(change.action === 'update' && changedAttributes(change).includes('assignee_id'))) {
    return undefined;
  }
  return { ...base, message: `the plan would ${change.action} an address in use, which needs its server powered off` };
}

function commands(change: Change, { mode }: Subject): Observation | undefined {
  if (!runsCommands(change) || (change.action !== 'create' && change.action !== 'replace')) return undefined;
  const message = `the plan would ${change.action} this, and its provisioners can run any command on a node`;
  if (mode === 'routine') return { rule: 'runs-commands', severity: 'warning', message };
  return { rule: 'runs-commands', severity: 'refusal', message, remedy: SEPARATELY, waivable: true };
}

function anythingElse({ action }: Change, { mode }: Subject): Observation | undefined {
  if (mode === 'routine') return undefined;
  const message = `the plan would ${action} this resource`;
  return { rule: 'unexpected-change', severity: 'refusal', message, remedy: SEPARATELY, waivable: true };
}
