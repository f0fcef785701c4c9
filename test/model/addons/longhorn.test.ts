import { describe, expect, test } from 'vitest';
import { SETTINGS, VOLUMES } from '../../../model/addons/longhorn.js';
import { type ClusterView, objectsOf } from '../../../model/kube/view.js';
import { drainConcerns } from '../../../model/rules/drain.js';
import * as make from '../../support/kube-objects.js';

const { budget, longhorn, node, ownedBy, pod, verdicts, view } = make;
const drainA = (parts: Partial<ClusterView>) => verdicts(drainConcerns(view(parts), 'a'));

function withSpec(parts: ReturnType<typeof longhorn>, spec: object) {
  objectsOf(view(parts), VOLUMES)[0]!.spec = { nodeID: '', replicaSoftAntiAffinity: 'ignored', ...spec };
  return parts;
}

describe('a policy that copies replicas before the drain ends', () => {
  const NO_SPARE = ['refusal longhorn-no-spare-node'];
  const copying = (...nodes: string[]) => longhorn(nodes, {}, 'block-for-eviction');
  const managers = ['a', 'b'].map((name) =>
    pod(`longhorn-manager-${name}`, name, { metadata: ownedBy('DaemonSet', 'longhorn-manager') }),
  );
  const cordoned = [node('a'), node('b'), node('c', { spec: { unschedulable: true } })];
  const ifLast = (...nodes: string[]) => longhorn(nodes, {}, 'block-for-eviction-if-contains-last-replica');

  test.each([
    ['a replica on every node', copying('a', 'b', 'c'), NO_SPARE],
    ['a spare node', copying('a', 'b'), []],
    ['a spare node that is cordoned', { ...copying('a', 'b'), nodes: cordoned }, NO_SPARE],
    ['a spare node without Longhorn', { ...copying('a', 'b'), pods: managers }, NO_SPARE],
    ['no replica on the node', copying('b', 'c'), []],
    ['replicas that may share a node', withSpec(copying('a', 'b', 'c'), { replicaSoftAntiAffinity: 'enabled' }), []],
    ['only last replicas to copy, and none', ifLast('a', 'b', 'c'), []],
    ['a last replica on the only node', { ...ifLast('a'), nodes: [node('a')] }, NO_SPARE],
  ])('with %s', (_, parts, expected) => expect(drainA(parts)).toEqual(expected));

  test("the setting lets replicas share a node, unless the volume's own says otherwise", () => {
    const { custom } = copying('a', 'b', 'c');
    const sharing = SETTINGS.schema.parse({ metadata: { name: 'replica-soft-anti-affinity' }, value: 'true' });
    const parts = { custom: { ...custom, [SETTINGS.name]: [...custom[SETTINGS.name]!, sharing] } } as ReturnType<
      typeof longhorn
    >;
    expect(drainA(parts)).toEqual([]);
    expect(drainA(withSpec(parts, { replicaSoftAntiAffinity: 'disabled' }))).toEqual(NO_SPARE);
  });
});

test.each([
  ['no pod', [], ['warning longhorn-stays-attached']],
  [
    "a DaemonSet's pod",
    [pod('agent-0', 'a', { metadata: ownedBy('DaemonSet', 'agent'), spec: make.mounting('data') })],
    ['warning longhorn-stays-attached'],
  ],
  ['a pod that is evicted', [pod('web-0', 'a', { spec: make.mounting('data') })], []],
  ['its NFS server', [pod('share-manager-vol', 'a')], []],
])('a volume that is attached to the node for %s', (_, pods, expected) => {
  const parts = longhorn(['a', 'b'], { kubernetesStatus: { namespace: 'app', pvcName: 'data' } });
  expect(drainA({ ...withSpec(parts, { nodeID: 'a' }), pods })).toEqual(expected);
});

test.each([
  ['csi-attacher', 'longhorn-service-account', []],
  ['csi-provisioner', 'longhorn-service-account', []],
  ['csi-resizer', 'longhorn-service-account', ['refusal budget-cannot-refill']],
  ['csi-attacher', 'another-driver', ['refusal budget-cannot-refill']],
])('the budget of %s under %s, on the only node', (name, serviceAccountName, expected) => {
  const pods = [0, 1, 2].map((index) => pod(`${name}-${index}`, 'a', { spec: { serviceAccountName } }));
  expect(drainA({ nodes: [node('a')], pods, budgets: [budget(name, { minAvailable: 1 })] })).toEqual(expected);
});
