import { expect, test } from 'vitest';
import { findServerType, isDownsize, possibleTypes, typeChangeObstacles } from '../../../model/hetzner/server-types.js';

const type = (name: string) => findServerType(name)!;
const obstacles = (architecture: string, diskGb: number, to: string) =>
  typeChangeObstacles({ architecture, diskGb }, type(to)).map(({ rule }) => rule);

test('finds a type in any letter case, and nothing else', () => {
  expect(type('CAX21')).toEqual({
    name: 'cax21',
    architecture: 'arm',
    cores: 4,
    memoryGb: 8,
    diskGb: 80,
    listPrice: 10.49,
  });
  expect(findServerType('constructor')).toBeUndefined();
});

test("a change is possible within an architecture, if the server's own disk fits", () => {
  expect(obstacles('arm', 40, 'cax11')).toEqual([]);
  expect(obstacles('x86', 320, 'ccx33')).toEqual(['disk-too-small']);
  expect(obstacles('arm', 80, 'cx23')).toEqual(['architecture', 'disk-too-small']);
  expect(possibleTypes({ architecture: 'arm', diskGb: 160 }).map(({ name }) => name)).toEqual(['cax31', 'cax41']);
});

test('the remedy offers only the types that were passed in', () => {
  const [obstacle] = typeChangeObstacles({ architecture: 'arm', diskGb: 80 }, type('cax11'), [type('cax41')]);
  expect(obstacle?.remedy).toContain('(cax41)');
});

test('losing either cores or memory is a downsize', () => {
  expect(isDownsize(type('cx33'), type('ccx13'))).toBe(true);
  expect(isDownsize(type('ccx13'), type('cpx22'))).toBe(true);
  expect(isDownsize(type('cx23'), type('cpx22'))).toBe(false);
});
