import { expect, test, vi } from 'vitest';
import { ingressSchema, serviceSchema } from '../../../model/kube/objects.js';
import { selfDependency } from '../../../runbooks/checks/self-dependency.js';
import { fleetOf, managed } from '../../support/fleet.js';
import { pod, verdicts, view } from '../../support/kube-objects.js';
import { portWith } from '../../support/ports.js';
import { sessionWith } from '../../support/session.js';

const metadata = { name: 'state', namespace: 'app' };
const rules = [{ host: 's3.example.com', http: { paths: [{ backend: { service: { name: 'state' } } }] } }];

test.each([
  [['s3.example.com'], ['refusal state-on-target'], 1],
  [[], [], 0],
])('the Ingresses are read only if the state backend has a host: %j', async (hosts, expected, reads) => {
  const ingresses = vi.fn(async () => [ingressSchema.parse({ metadata, spec: { rules } })]);
  const { session } = sessionWith(
    {},
    {
      kubernetes: portWith({ ingresses }),
      project: portWith({ terraform: async () => portWith({ backend: () => ({ type: 's3', hosts }) }) }),
      workstation: portWith({ hostname: 'laptop', bootId: undefined, resolve: async () => [] }),
    },
  );
  const target = managed('a');
  const services = [serviceSchema.parse({ metadata, spec: { selector: { app: 'minio' } } })];
  const fleet = { ...fleetOf(target), view: view({ services, pods: [pod('minio-0', 'a')] }) };
  const outage = [{ target, outage: 'power-cycle' as const }];
  const concerns = await selfDependency.run({ session, request: { names: [] }, fleet, outage }, 'plan');
  expect(verdicts(concerns)).toEqual(expected);
  expect(ingresses).toHaveBeenCalledTimes(reads);
});
