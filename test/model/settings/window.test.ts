import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../model/util/duration.js';
import { closingTime, formatInZone, nextStart, parseWindow } from '../../../model/settings/window.js';

const iso = (time: number | undefined) => time && new Date(time).toISOString().slice(0, 16);
const closes = (window: string, time: string) => iso(closingTime(parseWindow(window), Date.parse(`${time}Z`)));
const starts = (window: string, time: string, length = 15 * MINUTE) =>
  iso(nextStart(parseWindow(window), Date.parse(`${time}Z`), length));

test.each([
  ['Mon-Fri 22:00-04:00 Europe/Berlin', [0, 1, 2, 3, 4]],
  ['  sat, SUNDAY  22:00 – 4:00  europe/berlin ', [5, 6]],
  ['Fri-Mon 22:00-04:00 Europe/Berlin', [4, 5, 6, 0]],
  ['22:00-04:00 Europe/Berlin', [0, 1, 2, 3, 4, 5, 6]],
])('reads %j', (text, days) => {
  expect(parseWindow(text)).toMatchObject({ days, start: 1320, end: 240, timeZone: 'Europe/Berlin' });
});

test.each([
  ['', 'is not a window'],
  ['nights', 'is not a window'],
  ['22:00-04:00', 'has no time zone'],
  ['10pm-4am UTC', '"10pm" is not a time of day'],
  ['22:00-24:01 UTC', '"24:01" is not a time of day'],
  ['24:00-04:00 UTC', 'cannot start at 24:00'],
  ['02:00-2:00 UTC', 'A whole day is 00:00-24:00'],
  ['Mon-Fry 22:00-04:00 UTC', '"Fry" is not a day'],
  ['Mon-Tue-Wed 22:00-04:00 UTC', 'is not a range of days'],
  ['22:00-04:00 EST', "is not a time zone's full name"],
  ['22:00-04:00 Helsinki', 'one like Europe/Helsinki'],
  ['22:00-04:00 Europe/Berln', 'Did you mean "Europe/Berlin"?'],
])('refuses %j', (text, message) => expect(() => parseWindow(text)).toThrow(message));

test('a window across midnight belongs to the day on which it opens', () => {
  const window = 'Fri 22:00-04:00 UTC';
  expect(closes(window, '2026-01-03T03:00')).toBe('2026-01-03T04:00');
  expect(closes(window, '2026-01-02T03:00')).toBe('2026-01-02T03:00');
  expect(starts(window, '2026-01-03T22:00')).toBe('2026-01-09T22:00');
});

test('work must end inside the window, to the minute', () => {
  expect(starts('01:00-02:00 UTC', '2026-01-05T01:45')).toBe('2026-01-05T01:45');
  expect(starts('01:00-02:00 UTC', '2026-01-05T01:45:01')).toBe('2026-01-06T01:00');
  expect(starts('01:00-02:00 UTC', '2026-01-05T01:00', 2 * HOUR)).toBeUndefined();
});

test('whole days join up', () => {
  expect(closes('Sat,Sun 00:00-24:00 Asia/Kolkata', '2026-01-03T12:00')).toBe('2026-01-04T18:30');
  expect(closingTime(parseWindow('00:00-24:00 UTC'), 0)).toBe(Infinity);
});

test('the wall clock counts when daylight saving begins and ends', () => {
  const night = 'Sat 22:00-04:00 Europe/Berlin';
  expect(closes(night, '2026-03-28T21:00')).toBe('2026-03-29T02:00');
  expect(closes(night, '2026-10-24T20:00')).toBe('2026-10-25T03:00');
  expect(starts('Sun 02:00-03:00 Europe/Berlin', '2026-03-23T00:00')).toBe('2026-04-05T00:00');
  expect(formatInZone(parseWindow(night), Date.parse('2026-03-29T02:00Z'))).toBe('Sun 29 Mar 04:00');
});
