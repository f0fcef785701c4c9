import type { Entry } from '../k3s/journal.js';
import { Exit, type Program } from '../shell/process.js';
import { matcherOf } from '../shell/words.js';
import { shortTime } from './format.js';
import { unitName } from './systemctl.js';

export const journalctl: Program = (process) => {
  const options = process.options(
    'no-pager no-hostname utc q,quiet x,catalog e,pager-end b,boot u,unit= n,lines= o,output=',
  );
  const { k3s, bootId, machine } = process.system;
  const origin = ({ source }: Entry): string =>
    `${options.has('no-hostname') ? '' : `${machine.identity.name} `}${source}[${source === 'k3s' ? (k3s?.invocation?.pid ?? 0) : 1}]:`;
  const formats: Record<string, (entry: Entry) => string> = {
    short: (entry) => `${shortTime(entry.time)} ${origin(entry)} ${entry.message}`,
    'short-iso': (entry) => `${entry.time.toISOString().slice(0, 19)}+00:00 ${origin(entry)} ${entry.message}`,
    cat: ({ message }) => message,
    json: ({ time, source, message }) =>
      JSON.stringify({ __REALTIME_TIMESTAMP: `${time.getTime()}000`, SYSLOG_IDENTIFIER: source, MESSAGE: message }),
  };
  const [output, count] = [options.value('o') ?? 'short', options.value('n') ?? 'all'];
  const format = formats[output];
  if (!format) throw new Exit(`Unknown output format '${output}'.`);
  if (!/^(\d+|all)$/.test(count)) throw new Exit(`Failed to parse lines '${count}'`);

  if (!process.isRoot) process.warn('Hint: You are currently not seeing messages from other users and the system.');
  const isAsked =
    !options.has('u') ||
    options.values('u').some((name) => matcherOf(unitName(name)).test(k3s?.installation.unit ?? ''));
  const entries = (k3s && isAsked && process.isRoot ? k3s.journal.entries : []).filter(
    (entry) => !options.has('b') || entry.bootId === bootId,
  );
  const shown = count === 'all' ? entries : entries.slice(Math.max(entries.length - Number(count), 0));
  if (shown.length === 0 && !options.has('q') && output.startsWith('short')) return process.print('-- No entries --');
  return process.print(...shown.map(format));
};
