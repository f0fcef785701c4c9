import { formatDuration, MINUTE, SECOND } from '../../../../model/util/duration.js';
import { printable } from '../../../../model/util/text.js';
import type { RunEvent } from '../../../../runbooks/engine/events.js';
import { change } from '../run-plan.js';
import { wrap } from '../wrap.js';

interface Line {
  readonly text: string;
  readonly style?: 'bold' | 'dim' | 'green' | 'red' | 'yellow' | 'cyan';
}

export interface Size {
  readonly columns: number;
  readonly rows: number;
}

interface Row {
  readonly node: string;
  readonly types: string;
  started?: number;
  finished?: number;
  failed?: boolean;
  /** A resumed job or a repair is quick, so it is left out of the time estimate. */
  readonly isAtypical?: boolean;
}

interface Activity {
  readonly node: string | undefined;
  readonly step: string;
  readonly started: number;
  wait?: Extract<RunEvent, { type: 'step-waiting' }>;
}

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
export const FRAME_MS = 200;
const MOST_NODE_ROWS = 9;
const MOST_WAIT_LINES = 3;

/** Builds the lines of the live view so that they fit the terminal. The caller gives each time, in milliseconds. */
export class Board {
  private rows: Row[] = [];
  private activities: Activity[] = [];
  /** Zero until the first node starts. */
  private total = 0;
  private waves: readonly (readonly string[])[] = [];

  constructor(private readonly soakMs: number) {}

  hear(event: RunEvent, now: number): void {
    if (event.type === 'planned') {
      this.rows = event.plan.nodes.map(({ node, work, before, after }) => ({
        node,
        types: change(before.type, after.type),
        isAtypical: work === 'resume' || work === 'mend',
      }));
      this.waves = event.plan.waves ?? [];
    } else if (event.type === 'node-started') {
      const row = this.rows.find(({ node, started }) => node === event.node && started === undefined);
      if (row) row.started = now;
      else this.rows.push({ node: event.node, types: '', started: now });
      this.total = event.of;
    } else if (event.type === 'node-finished' || event.type === 'kubelet-node-finished') {
      const current = this.current(event.type === 'node-finished' ? event.result.node : event.node);
      if (current) current.finished = now;
    } else if ('step' in event) {
      const current = this.current(event.node);
      const alike = this.activities.filter(({ step }) => step === event.step);
      const same = alike.find(({ node }) => node === event.node) ?? alike[0];
      if (event.type === 'step-started') this.activities.push({ node: event.node, step: event.step, started: now });
      else if (event.type !== 'step-waiting') this.activities = this.activities.filter((other) => other !== same);
      else if (same) same.wait = event;
      if (event.type === 'step-failed' && current) current.failed = true;
    }
  }

  lines(now: number, { columns, rows }: Size): Line[] {
    const width = Math.max(columns - 1, 1);
    const activity = this.activityLines(now, width);
    const room = Math.min(MOST_NODE_ROWS, rows - activity.length - 3);
    const lines = this.total === 0 ? activity : [this.heading(now), ...this.nodeLines(now, width, room, activity)];
    return lines.slice(0, Math.max(rows - 2, 0)).map((line) => ({ ...line, text: clip(printable(line.text), width) }));
  }

  /** The row of the node in progress. A wave has several, and `name` picks one. */
  private current(name?: string): Row | undefined {
    const open = this.rows.filter(({ started, finished }) => started !== undefined && finished === undefined);
    return open.find(({ node }) => node === name) ?? open.at(-1);
  }

  private heading(now: number): Line {
    const done = this.rows.filter(({ finished }) => finished !== undefined);
    const took = done.flatMap(({ started = 0, finished = 0, isAtypical }) => (isAtypical ? [] : finished - started));
    const total = Math.max(this.total, this.rows.length);
    const parts = [`${done.length} of ${total} done`, `${clock(now - (this.rows[0]?.started ?? now))} so far`];
    if (took.length > 0 && done.length < total && !this.current()?.failed) {
      const each = took.reduce((sum, ms) => sum + ms) / took.length;
      const started = this.current()?.started;
      const unstarted = this.turnsToCome(total);
      const soaking = this.activities.find(({ step }) => step === 'soak');
      const thisNode = started === undefined ? 0 : Math.max(each - (now - started), 0);
      const left = thisNode + unstarted * (each + this.soakMs) - (soaking ? now - soaking.started : 0);
      parts.push(left < SECOND ? 'taking longer than the others' : `about ${roughly(left)} left`);
    }
    return { text: parts.join(', '), style: 'bold' };
  }

  /** The nodes of a wave share a turn. */
  private turnsToCome(total: number): number {
    const waiting = new Set(this.rows.flatMap(({ node, started }) => (started === undefined ? node : [])));
    const sharing = this.waves.flatMap((wave) => wave.filter((node) => waiting.has(node)).slice(1));
    return total - this.rows.filter(({ started }) => started !== undefined).length - sharing.length;
  }

  private nodeLines(now: number, width: number, room: number, activity: readonly Line[]): Line[] {
    const { rows } = this;
    const at = rows.findLastIndex(({ started }) => started !== undefined);
    const shown = rows.length <= room ? rows.length : Math.max(room - 2, 1);
    const first = Math.max(Math.min(at - Math.floor((shown - 1) / 2), rows.length - shown), 0);
    const after = rows.length - first - shown;
    const nameWidth = Math.max(...rows.map(({ node }) => node.length));
    const typesWidth = Math.max(...rows.map(({ types }) => types.length));
    const line = ({ node, types, started, finished, failed }: Row): Line => {
      const time = started === undefined ? '' : clock((finished ?? now) - started);
      const cells = [node.padEnd(nameWidth), types.padEnd(typesWidth), time];
      const fitting = nameWidth + typesWidth + 12 <= width ? cells : [node.padEnd(nameWidth), time];
      const text = fitting.filter(Boolean).join('  ').trimEnd();
      if (started === undefined) return { text: `· ${text}`, style: 'dim' };
      if (finished !== undefined) return { text: `✓ ${text}`, style: 'green' };
      return failed ? { text: `✗ ${text}`, style: 'red' } : { text: `› ${text}`, style: 'cyan' };
    };
    const more = (count: number, text: string): Line[] => (count > 0 && room > 2 ? [{ text, style: 'dim' }] : []);
    return [
      ...more(first, `✓ ${first} more`),
      ...rows.slice(first, first + shown).flatMap((row) => [line(row), ...(row === rows[at] ? activity : [])]),
      ...more(after, `· ${after} more`),
    ];
  }

  private activityLines(now: number, width: number): Line[] {
    const activity = this.activities.at(-1);
    if (!activity) return this.total === 0 ? [] : [{ text: '' }];
    const { node, step, started, wait } = activity;
    const name = node === undefined || node === this.current()?.node ? step : `${node}: ${step}`;
    const spinner = SPINNER.charAt(Math.floor(now / FRAME_MS) % SPINNER.length);
    const limit = wait ? ` of ${formatDuration(wait.limitMs)}` : '';
    const head = { text: `  ${spinner} ${name}  ${clock(now - started)}${limit}` };
    if (!wait) return [head];
    const reason = printable(`${wait.answered ? 'waiting' : 'could not ask'}: ${wait.problem}`);
    const lines = wrap(reason, width - 4).split('\n');
    // The last line takes all the rest, so that clipping shows that there is more.
    const kept = [...lines.slice(0, MOST_WAIT_LINES - 1), lines.slice(MOST_WAIT_LINES - 1).join(' ')].filter(Boolean);
    return [head, ...kept.map((text): Line => ({ text: `    ${text}`, style: 'yellow' }))];
  }
}

function clock(milliseconds: number): string {
  return formatDuration(Math.floor(milliseconds / SECOND) * SECOND);
}

function roughly(milliseconds: number): string {
  const unit = milliseconds > 1.5 * MINUTE ? MINUTE : 5 * SECOND;
  return formatDuration(Math.max(Math.round(milliseconds / unit), 1) * unit);
}

function clip(text: string, width: number): string {
  return text.length <= width ? text : `${text.slice(0, width - 1)}…`;
}
