import { expect, test } from 'vitest';
import type { Pod } from '../../../lab/kubernetes/api/objects.js';
import { behaviourOf } from '../../../lab/kubernetes/kubelet/pod-status.js';

const PROBE = { restartPolicy: 'Never', imagePullSecrets: [{ name: 'registry' }] };

test.each([
  [{ image: 'only-arm64' }, {}, 'runs'],
  [{ image: 'only-amd64' }, {}, 'crash-loop'],
  [{ image: 'mislabelled-amd64' }, {}, 'crash-loop'],
  [{ image: 'index-amd64' }, {}, 'waits-for-image'],
  [{ image: 'private/shop' }, {}, 'waits-for-image'],
  [{ image: 'private/shop', command: ['/bin/sh'] }, PROBE, 'runs'],
  [{ image: 'private/shop', command: ['/probe'] }, PROBE, 'fails'],
])('on arm64, a pod of %o with %o %s', (container, spec, behaviour) => {
  const pod = { metadata: {}, spec: { containers: [container], ...spec } } as unknown as Pod;
  expect(behaviourOf(pod, 'arm64')).toBe(behaviour);
});
