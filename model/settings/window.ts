import { MINUTE } from '../util/duration.js';
import { UsageError } from '../util/errors.js';
import { didYouMean } from '../util/suggest.js';

/** A weekly maintenance window. It goes by the wall clock of its zone, so it follows daylight saving. */
export interface MaintenanceWindow {
  /** As the operator wrote it. */
  readonly text: string;
  /** The days on which it opens; Monday is 0. */
  readonly days: readonly number[];
  /** Minutes after midnight. An end before the start is on the next day. */
  readonly start: number;
  readonly end: number;
  readonly timeZone: string;
}

const DAYS = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'];
const DAY_MINUTES = 24 * 60;
/** A weekly window can fall into the hour that daylight saving skips, and then next opens a week later. */
const HORIZON_MS = 15 * DAY_MINUTES * MINUTE;
const LONGEST = 500;
const EXAMPLE = 'Write one like "Mon-Fri 22:00-04:00 Europe/Berlin"; the days may be left out.';

/** Reads `[DAYS] HH:MM-HH:MM ZONE`. */
export function parseWindow(written: string): MaintenanceWindow {
  const text = written.trim().replace(/\s+/g, ' ');
  if (text.length > LONGEST) throw new UsageError(`This is too long for a window. ${EXAMPLE}`);
  const [, days, from, to, zone] = /^(?:(\D+) )?(\d\S*?) ?[-–] ?(\d\S*)(?: (\S+))?$/.exec(text) ?? [];
  if (from === undefined || to === undefined) throw new UsageError(`"${text}" is not a window. ${EXAMPLE}`);
  const [start, end] = [parseTime(from), parseTime(to)];
  if (start === DAY_MINUTES) throw new UsageError('A window cannot start at 24:00. Write 00:00, and the next day.');
  if (start === end) throw new UsageError(`The window starts and ends at ${from}. A whole day is 00:00-24:00.`);
  if (zone === undefined) throw new UsageError(`The window "${text}" has no time zone. ${EXAMPLE}`);
  return { text, days: days === undefined ? [...DAYS.keys()] : parseDays(days), start, end, timeZone: parseZone(zone) };
}

/** When the window that is open at `time` closes: `time` itself if it is closed, and Infinity if it never closes. */
export function closingTime(window: MaintenanceWindow, time: number): number {
  const isOpen = openTest(window);
  if (!isOpen(time)) return time;
  for (let at = nextMinute(time); at < time + HORIZON_MS; at += MINUTE) if (!isOpen(at)) return at;
  return Infinity;
}

/** The first moment from `time` on at which work of this length ends inside the window. Undefined if it never does. */
export function nextStart(window: MaintenanceWindow, time: number, lengthMs: number): number | undefined {
  const isOpen = openTest(window);
  let start: number | undefined;
  for (let at = time; at < time + HORIZON_MS; at = nextMinute(at)) {
    start = isOpen(at) ? (start ?? at) : undefined;
    if (start !== undefined && nextMinute(at) - start >= lengthMs) return start;
  }
  return undefined;
}

/** `Sat 28 Mar 22:00`, on the window's own clock. */
export function formatInZone({ timeZone }: MaintenanceWindow, time: number): string {
  return clockOf(timeZone, { day: 'numeric', month: 'short' }).format(time).replaceAll(',', '');
}

function openTest({ days, start, end, timeZone }: MaintenanceWindow): (time: number) => boolean {
  const clock = clockOf(timeZone);
  return (time) => {
    const [name = '', hours, minutes] = clock.format(time).split(/\W+/);
    const [day, minute] = [parseDay(name), Number(hours) * 60 + Number(minutes)];
    if (start < end) return days.includes(day) && minute >= start && minute < end;
    return minute >= start ? days.includes(day) : minute < end && days.includes((day + 6) % 7);
  };
}

function clockOf(timeZone: string, more: Intl.DateTimeFormatOptions = {}): Intl.DateTimeFormat {
  const time = { weekday: 'short', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
  return new Intl.DateTimeFormat('en-GB', { timeZone, ...time, ...more });
}

function nextMinute(time: number): number {
  return (Math.floor(time / MINUTE) + 1) * MINUTE;
}

function parseTime(text: string): number {
  const [, hours, minutes] = /^(\d\d?):([0-5]\d)$/.exec(text) ?? [];
  const total = Number(hours) * 60 + Number(minutes);
  if (total <= DAY_MINUTES) return total;
  throw new UsageError(`"${text}" is not a time of day. Write HH:MM on the 24-hour clock, such as 22:00.`);
}

function parseDays(text: string): number[] {
  return text.split(',').flatMap((part) => {
    const [first = 0, last = first, ...more] = part.split(/[-–]/).map((name) => parseDay(name.trim()));
    if (more.length > 0) throw new UsageError(`"${part}" is not a range of days. Write one like Mon-Fri, or Sat,Sun.`);
    return Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, offset) => (first + offset) % 7);
  });
}

function parseDay(name: string): number {
  const day = DAYS.findIndex((full) => name.length >= 2 && full.startsWith(name.toLowerCase()));
  if (day >= 0) return day;
  throw new UsageError(`"${name}" is not a day. Write days like Mon-Fri, or Sat,Sun.`);
}

function parseZone(name: string): string {
  // An abbreviation is unsafe: IST is three zones, and EST has no daylight saving.
  if (!name.includes('/') && name.toUpperCase() !== 'UTC') {
    const city = Intl.supportedValuesOf('timeZone').find((zone) =>
      zone.toLowerCase().endsWith(`/${name.toLowerCase()}`),
    );
    throw new UsageError(
      `"${name}" is not a time zone's full name. Write UTC, or one like ${city ?? 'Europe/Berlin'}.`,
    );
  }
  try {
    return clockOf(name).resolvedOptions().timeZone;
  } catch {
    throw new UsageError(`There is no time zone "${name}".${didYouMean(name, Intl.supportedValuesOf('timeZone'))}`);
  }
}
