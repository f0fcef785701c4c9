import { expect, test } from 'vitest';
import { printable, printableLines } from '../../../model/util/text.js';

test('escapes, line breaks and direction marks in a name are shown, not obeyed', () => {
  expect(printable('a\u001b[2Jb\nc\u202ed')).toBe('a\\u001b[2Jb\\u000ac\\u202ed');
});

test('a message keeps its lines and its non-ASCII letters', () => {
  expect(printableLines('größer\r\n→ zwei\rdrei')).toBe('größer\n→ zwei\\u000ddrei');
});

test('a line to paste keeps the tabs that indent it', () => {
  expect(printableLines('\t"type":\t"cax21"')).toBe('\t"type":\t"cax21"');
});
