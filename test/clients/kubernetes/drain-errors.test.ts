import { expect, test } from 'vitest';
import { readDrainErrors } from '../../../clients/kubernetes/drain-errors.js';

const evicting = (pod: string, reason: string) => `error when evicting pods/"${pod}" -n "app": ${reason}`;
const DENIED = 'admission webhook "mover.example" denied the request: later';

/** kubectl prints each error twice: in its summary, and after the list of nodes. */
function stderrOf(...errors: string[]): string {
  return [
    'Warning: ignoring DaemonSet-managed Pods: kube-system/agent',
    'error when evicting pods/"held" -n "app" (will retry after 5s): Cannot evict pod as it would violate the budget.',
    `error: unable to drain node "a" due to error: [${errors.join(', ')}], continuing command...`,
    'There are pending nodes to be drained:\n a',
    ...errors,
  ].join('\n');
}

test.each([
  DENIED,
  'admission webhook "mover.example" denied the request without explanation',
  'admission webhook "mover.example" denied the request: pods "web" is forbidden: not now',
  'Internal error occurred: failed calling webhook "mover.example": failed to call webhook: connection refused',
  "pods \"web\" is forbidden: ValidatingAdmissionPolicy 'hold' with binding 'hold' denied request: later",
  'This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.',
])('an eviction error is read as a denial, which may be temporary: %s', (reason) => {
  expect(readDrainErrors(stderrOf(evicting('web', reason)))).toEqual({
    denials: [{ pod: 'app/web', reason }],
    isLate: false,
    otherErrors: [],
  });
});

test('a message of several lines is kept whole, beside a timeout and a missing permission', () => {
  const forbidden = evicting('db', 'pods "db" is forbidden: User "ci" cannot create resource "pods/eviction"');
  const stderr = stderrOf(
    evicting('web', `${DENIED}\n\npolicy hold:\n  busy`),
    evicting('held', 'global timeout reached: 1s'),
    forbidden,
  );
  expect(readDrainErrors(stderr)).toEqual({
    denials: [{ pod: 'app/web', reason: `${DENIED} policy hold: busy` }],
    isLate: true,
    otherErrors: [forbidden],
  });
});
