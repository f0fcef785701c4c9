import { expect, test } from 'vitest';
import { CP, IN_SERVICE, nodeNow, tell, WORKER } from './support.js';

test.each([
  [WORKER, 'worker/0'],
  [CP, 'cp/0'],
])('in plain HCL, abort knows %s as POOL/KEY, although it makes no plan', (name, poolKey) =>
  tell({ layout: 'hcl' }, async (cast) => {
    cast.operator.copy.setType(name, 'cax21');
    expect(await cast.operator.run({ name: 'prepare', nodes: [name] })).toMatchObject({ exit: 0 });
    expect(await cast.operator.run({ name: 'abort', nodes: [poolKey] })).toMatchObject({ exit: 0 });
    expect(nodeNow(cast, name)).toMatchObject({ ...IN_SERVICE, type: 'cax11' });
  }),
);
