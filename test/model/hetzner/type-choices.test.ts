import { expect, test } from 'vitest';
import { typeChoices } from '../../../model/hetzner/type-choices.js';
import { hetznerServer, hetznerType } from '../../support/hetzner-objects.js';

const RETIRED = { deprecation: { unavailable_after: '2020-01-01T00:00:00Z' } };

test('a kept disk leaves the smaller type open; other architectures and locations are left out', () => {
  const types = [
    hetznerType('cax41', { name: 'hel1' }),
    hetznerType('cax31', { available: false }),
    ...['cax21', 'cax11', 'cx33'].map((name) => hetznerType(name)),
  ];
  expect(typeChoices(hetznerServer(1, 'a', 'cax21', { primary_disk_size: 40 }), types)).toMatchObject([
    { type: 'cax11', stock: 'available', monthlyChange: { net: -4.5 }, downsize: true, wayBack: 'yes' },
    { type: 'cax31', stock: 'sold-out', monthlyChange: { net: 10.5 }, downsize: false, wayBack: 'keep-disk' },
  ]);
  expect(typeChoices(hetznerServer(1, 'a', 'cax21'), types)).toMatchObject([{ type: 'cax31' }]);
});

test('there is no way back to a type that is no longer sold', () => {
  const types = [hetznerType('cx22', RETIRED), hetznerType('cx32', RETIRED), hetznerType('cx23')];
  expect(typeChoices(hetznerServer(1, 'a', 'cx22'), types)).toMatchObject([{ type: 'cx23', wayBack: 'no' }]);
});
