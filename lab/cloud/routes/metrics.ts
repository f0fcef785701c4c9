import { invalidInput } from '../errors.js';
import type { Project } from '../project.js';
import type { Routes } from '../route.js';

const KEPT_SECONDS = 30 * 24 * 3600;
const SAMPLES = { usual: 200, most: 500 };

/** Hetzner counts 100 for each busy core. The lab's servers keep 0.4 of one busy, whatever their type. */
const SERIES: Readonly<Record<string, Readonly<Record<string, number>>>> = {
  cpu: { cpu: 40 },
  disk: both('disk.0', ['iops', 'bandwidth'], ['read', 'write']),
  network: both('network.0', ['pps', 'bandwidth'], ['in', 'out']),
};

export function metricRoutes({ servers }: Project): Routes {
  return {
    'GET /servers/{id}/metrics': ({ id, query }) => {
      const { created } = servers.require(id);
      const types = query.getAll('type').flatMap((list) => list.split(','));
      if (types.length === 0 || types.some((type) => !Object.hasOwn(SERIES, type))) {
        throw invalidInput('type', 'must be cpu, disk or network');
      }
      const [start, end] = [secondsIn(query, 'start'), secondsIn(query, 'end')];
      if (end <= start) throw invalidInput('end', 'must be after start');
      // A step that would give too many samples is widened, with no error.
      const asked = Number(query.get('step') ?? (end - start) / SAMPLES.usual);
      const step = Math.ceil(Math.max(asked || 1, (end - start) / SAMPLES.most));
      const now = Date.now() / 1000;
      const first = Math.max(Date.parse(created) / 1000, now - KEPT_SECONDS);
      const times = Array.from(
        { length: Math.floor((end - start) / step) },
        (_, index) => start + (index + 1) * step,
      ).filter(
        // A server has no sample until it has run for a whole step.
        (time) => time - step >= first - 1 && time <= now,
      );
      const series = types.flatMap((type) => Object.entries(SERIES[type] ?? {}));
      return {
        metrics: {
          ...{ start: new Date(start * 1000).toISOString(), end: new Date(end * 1000).toISOString(), step },
          time_series: Object.fromEntries(
            series.map(([name, value]) => [name, { values: times.map((time) => [time, String(value)]) }]),
          ),
        },
      };
    },
  };
}

function secondsIn(query: URLSearchParams, name: string): number {
  const text = query.get(name) ?? '';
  if (!/^\d{4}-\d\d-\d\dT/.test(text) || Number.isNaN(Date.parse(text)))
    throw invalidInput(name, 'must be an RFC 3339 time');
  return Math.floor(Date.parse(text) / 1000);
}

function both(device: string, measures: readonly string[], directions: readonly string[]): Record<string, number> {
  return Object.fromEntries(measures.flatMap((measure) => directions.map((way) => [`${device}.${measure}.${way}`, 0])));
}
