import { expect, test } from 'vitest';
import type { ManagedNode } from '../../../../runbooks/fleet/fleet.js';
import { chooseTypes } from '../../../../runbooks/procedures/resize/choose-types.js';
import { managed } from '../../../support/fleet.js';
import { hetznerType } from '../../../support/hetzner-objects.js';

function choose(nodes: ManagedNode[], list: string, soldOut: string[] = []) {
  const types = ['cax11', 'cax21', 'cax31', 'cax41', 'cx33'].map((name) =>
    hetznerType(name, { available: !soldOut.includes(name) }),
  );
  const { typeOf, notes } = chooseTypes({ nodes, types }, nodes, list.split(','));
  return { types: [...typeOf.values()], notes: notes.map(({ message }) => message) };
}

const [a, b] = [managed('a'), managed('b')];

test('the first type that is possible and in stock is taken, and the note says why', () => {
  expect(choose([a, b], 'cx33,cax21,cax31', ['cax21'])).toEqual({
    types: ['cax31', 'cax31'],
    notes: ['pool: cax31 is chosen, because cx33 is not possible and cax21 is sold out.'],
  });
});

test('a pool stays on one type: the one that all its nodes can take, or that it has begun with', () => {
  const grown = managed('b', { server: { primary_disk_size: 160 } });
  expect(choose([a, grown], 'cax21,cax31').types).toEqual(['cax31', 'cax31']);
  expect(choose([managed('a', { live: 'cax31' }), b], 'cax21,cax31').types).toEqual(['cax31', 'cax31']);
});

test('a pool is split only if its own type has sold out, and no node is resized twice', () => {
  expect(choose([managed('a', { live: 'cax21' }), b], 'cax21,cax31', ['cax21']).types).toEqual(['cax21', 'cax31']);
});

test('with nothing in stock, the first possible type is left to the preflight', () => {
  expect(choose([a], 'cx33,cax21', ['cax21']).types).toEqual(['cax21']);
});

test('a misspelt type is not passed over', () => {
  expect(choose([a], 'cax12,cax41').types).toEqual(['cax12']);
});
