import type { Kubernetes } from '../../../clients/kubernetes/port.js';
import { failed, type Observation, ok } from './check.js';

const OWN_OBJECTS = { namespace: 'kube-system' };

/** Without any one of these permissions, a run would fail halfway. */
const NEEDED = [
  { verb: 'list', resource: 'pods' },
  { verb: 'patch', resource: 'nodes' },
  { verb: 'get', resource: 'nodes', subresource: 'proxy' },
  { verb: 'create', resource: 'pods', subresource: 'eviction' },
  ...['create', 'update', 'delete'].map((verb) => ({
    verb,
    group: 'coordination.k8s.io',
    resource: 'leases',
    ...OWN_OBJECTS,
  })),
  ...['create', 'patch'].map((verb) => ({ verb, resource: 'configmaps', ...OWN_OBJECTS })),
];

export async function permissions(kubernetes: Kubernetes): Promise<Observation> {
  const denied = await Promise.all(
    NEEDED.map(async (needed) => {
      if (await kubernetes.allows(needed)) return [];
      return `${needed.verb} ${needed.resource}${'subresource' in needed ? `/${needed.subresource}` : ''}`;
    }),
  ).then((answers) => answers.flat());
  return denied.length === 0
    ? ok('may cordon, evict, lock and read the kubelets')
    : failed(`This user may not ${denied.join(', ')}. Use an administrator's kubeconfig, or grant these.`);
}
