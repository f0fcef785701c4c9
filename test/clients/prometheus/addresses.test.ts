import { expect, test } from 'vitest';
import { describeAddress, findPrometheus, parseAddress } from '../../../clients/prometheus/addresses.js';
import { serviceSchema } from '../../../model/kube/objects.js';

const service = (name: string, labels: object, ports: object[]) =>
  serviceSchema.parse({ metadata: { name, namespace: 'monitoring', labels }, spec: { ports } });

test('stores are found by their labels, with the web port and the prefix of their API', () => {
  const services = [
    service('stack', { app: 'kube-prometheus-stack-prometheus' }, [
      { name: 'reloader-web', port: 8080 },
      { name: 'http-web', port: 9090 },
    ]),
    service('grafana', { app: 'grafana' }, [{ port: 80 }]),
    service('select', { 'app.kubernetes.io/name': 'vmselect' }, [{ port: 8481 }]),
  ];
  expect(findPrometheus(services).map(describeAddress)).toEqual([
    'monitoring/select:8481/select/0/prometheus',
    'monitoring/stack:9090',
  ]);
});

test.each(['monitoring/mimir:http/prometheus', 'https://metrics.example/prom'])('%s is an address', (text) => {
  expect(describeAddress(parseAddress(`${text}/`))).toBe(text);
});

test.each([
  'https://me:hunter22@metrics.example',
  'https://metrics.example?key=hunter22',
  'hunter22:9090',
  'a/hunter22:1/../x',
])('%s is refused, and not quoted', (text) => {
  expect(() => parseAddress(text)).toThrow(/^(?!.*hunter22).*--prometheus/);
});
