import { expect, test } from 'vitest';
import { checkedBackend, parseBackendSettings } from '../../../model/cluster/backend.js';
import { parseCluster } from '../../../model/cluster/config.js';
import { newCluster, withBackend } from '../../../model/cluster/starter.js';

const backendOf = (type: string, ...pairs: string[]) => checkedBackend(type, parseBackendSettings(pairs));

test('settings reach cluster.yaml as text, booleans and maps, and S3 gets a lock', () => {
  const pairs = ['bucket=007', 'key=a=b: #c', 'endpoints.s3=https://s3.example', 'skip_region_validation=true'];
  expect(parseCluster(withBackend(newCluster('prod', 'nbg1'), backendOf('s3', ...pairs))).backend).toEqual({
    s3: {
      bucket: '007',
      key: 'a=b: #c',
      endpoints: { s3: 'https://s3.example' },
      skip_region_validation: true,
      use_lockfile: true,
    },
  });
});

test.each([
  ['s4', [], 'must be one of azurerm,'],
  ['local', [], 'must be one of azurerm,'],
  ['s3', ['bucket=state'], 'Add --backend-config key=VALUE'],
  ['s3', ['hunter2'], 'must be KEY=VALUE'],
  ['s3', ['secret_key=hunter2'], 'secret_key holds a secret'],
  ['s3', ['SECRET_KEY=hunter2'], 'SECRET_KEY holds a secret'],
  ['s3', ['AWS_SECRET_ACCESS_KEY=hunter2'], 'AWS_SECRET_ACCESS_KEY holds a secret'],
  ['gcs', ['encryption_key=hunter2'], 'encryption_key holds a secret'],
  ['pg', ['conn_str=postgres://ops:hunter2@db/state'], 'conn_str holds a secret'],
])('%s with %j is refused, and no value is quoted', (type, pairs, words) => {
  expect(() => backendOf(type, ...pairs)).toThrow(words);
  expect(() => backendOf(type, ...pairs)).not.toThrow('hunter2');
});
