import { expect, test } from 'vitest';
import { PrometheusClient } from '../../../clients/prometheus/prometheus.js';
import { startReceiver } from '../../support/receiver.js';

const RANGE = { fromMs: 0, toMs: 1000, stepMs: 1000 };
const clientWith = (env: NodeJS.ProcessEnv, body = '') =>
  new PrometheusClient({ raw: async () => body }, () => {}, env);

test('a token that cannot be sent is refused, and not quoted', async () => {
  const { url } = await startReceiver();
  const asked = clientWith({ K3S_RESCALE_PROMETHEUS_TOKEN: 'hunter\nhunter' }).queryRange({ url }, 'up', RANGE);
  await expect(asked).rejects.toThrow(/^(?!.*hunter).*line break/s);
});

test.each([
  ['<html>Sign in</html>', "not in Prometheus's format"],
  [JSON.stringify({ status: 'success', isPartial: true, data: { result: [] } }), 'partial'],
])('%s is no answer', async (body, reason) => {
  const service = { namespace: 'monitoring', name: 'prometheus', port: '9090', prefix: '' };
  await expect(clientWith({}, body).queryRange(service, 'up', RANGE)).rejects.toThrow(reason);
});
