import { expect, test } from 'vitest';
import { parseCluster } from '../../../model/cluster/config.js';
import { ineffectiveEdits } from '../../../model/cluster/overrides.js';
import { proposeType } from '../../../model/cluster/proposal.js';
import { findTarget } from '../../../model/cluster/select.js';
import { clusterYaml, workers } from '../../support/cluster-yaml.js';

const POOL = { pool: 'worker-nbg1' };
const withTypes = (...types: (string | undefined)[]) =>
  clusterYaml({ 'worker-nbg1': workers({ nodes: { ...types.map((serverType) => ({ serverType })) } }) });

test('a pool edit names the nodes that it changes, and those that it leaves', () => {
  const { changes, concerns } = proposeType(withTypes(undefined, 'cax31', 'cax21'), POOL, 'cax21');
  expect(changes).toEqual([{ node: 'prod-worker-nbg1-0', from: 'cax11', to: 'cax21', keepDisk: false }]);
  expect(concerns.map(({ message }) => message)).toEqual([
    'prod-worker-nbg1-1 stays cax31, because its key has a serverType of its own',
  ]);
});

test('a pool type that every key overrides is refused, unless it is the type that they have', () => {
  const text = withTypes('cax21', 'cax21');
  expect(() => proposeType(text, POOL, 'cax31')).toThrow('cax31 of pool worker-nbg1 has no effect: every key');
  expect(proposeType(text, POOL, 'cax21')).toMatchObject({ changes: [], concerns: [] });
  expect(ineffectiveEdits(parseCluster(text))).toMatchObject([POOL]);
  expect(ineffectiveEdits(parseCluster(withTypes('cax21', undefined)))).toEqual([]);
});

test('capitals are lowered, with a note', () => {
  const { text, concerns } = proposeType(clusterYaml(), POOL, 'CAX21');
  expect(parseCluster(text).pools['worker-nbg1']?.serverType).toBe('cax21');
  expect(concerns).toMatchObject([{ rule: 'type-spelling' }]);
});

test('a typo and another architecture are refused', () => {
  expect(() => proposeType(clusterYaml(), POOL, 'cax211')).toThrow('Did you mean');
  expect(() => proposeType(clusterYaml(), POOL, 'cx33')).toThrow(/cx33 is x86 and the server is arm.*cax21/);
});

test('going back is allowed with warnings, since the disk may not have grown', () => {
  const { concerns } = proposeType(withTypes('cax21'), { ...POOL, key: '0' }, 'cax11');
  expect(concerns.map(({ rule, severity }) => `${rule} ${severity}`)).toEqual([
    'disk-too-small warning',
    'downsize warning',
  ]);
});

test('a node is found by name or by POOL/KEY', () => {
  const config = parseCluster(clusterYaml());
  expect(findTarget(config, 'prod-worker-nbg1-2')).toEqual({ ...POOL, key: '2' });
  expect(findTarget(config, 'worker-nbg1/2')).toEqual({ ...POOL, key: '2' });
  expect(findTarget(config, 'worker-nbg1')).toEqual(POOL);
  expect(() => findTarget(config, 'workers-nbg1/2')).toThrow('Did you mean "worker-nbg1/2"?');
});

test('a name that is both a pool and one of several servers is not guessed at', () => {
  const config = parseCluster(clusterYaml({ db: workers({ nodes: { 0: { name: 'db' }, 1: {} } }) }));
  expect(() => findTarget(config, 'db')).toThrow('For the server, write db/0.');
});
