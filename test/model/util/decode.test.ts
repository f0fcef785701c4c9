import { expect, test } from 'vitest';
import { decodeText, encodeText, type Encoding } from '../../../model/util/decode.js';

test.each<[Encoding, string]>([
  ['utf-8', '61c3a90a'],
  ['utf-8-bom', 'efbbbf61c3a90a'],
  ['utf-16le', '6100e9000a00'],
  ['utf-16le-bom', 'fffe6100e9000a00'],
  ['utf-16be', '006100e9000a'],
  ['utf-16be-bom', 'feff006100e9000a'],
])('reads and writes %s, leaving the input as it was', (encoding, hex) => {
  const bytes = Buffer.from(hex, 'hex');
  expect(decodeText(bytes)).toEqual({ text: 'aé\n', encoding });
  expect(encodeText('aé\n', encoding)).toEqual(bytes);
});

test('reads an empty file, and UTF-16 that is cut off inside a character', () => {
  expect(decodeText(new Uint8Array())).toEqual({ text: '', encoding: 'utf-8' });
  expect(decodeText(Buffer.from('feff006100', 'hex')).text).toBe('a');
});
