import { z } from 'zod';
import type { Kubectl } from '../../../clients/kubernetes/kubectl.js';
import { failed, type Finding, ok } from './check.js';

const REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
const OWN_OBJECTS = { namespace: 'kube-system' };

/** A refusal of one of these would come halfway through a run. */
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

/** Asks as `kubectl auth can-i` does, which stores nothing. */
export async function permissions(kubectl: Kubectl): Promise<Finding> {
  const schema = z.object({ status: z.object({ allowed: z.boolean() }) });
  const denied = await Promise.all(
    NEEDED.map(async (needed) => {
      const spec = { resourceAttributes: needed };
      const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectAccessReview', spec };
      if ((await kubectl.create(REVIEWS, review, schema)).status.allowed) return [];
      return `${needed.verb} ${needed.resource}${'subresource' in needed ? `/${needed.subresource}` : ''}`;
    }),
  ).then((answers) => answers.flat());
  return denied.length === 0
    ? ok('may cordon, evict, lock and read the kubelets')
    : failed(`This user may not ${denied.join(', ')}. Use an administrator's kubeconfig, or grant these.`);
}
