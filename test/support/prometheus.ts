// A real Prometheus that has been given a past.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { Ports } from '../../lab/kubernetes/control-plane/ports.js';
import { run, scratchDirectory, start } from './command.js';
import { PATIENTLY } from './manifests.js';

const SCRAPE_SECONDS = 300;
const DAY_SECONDS = 86_400;

export interface PastSeries {
  name: string;
  labels: Record<string, string>;
  /** By how many days ago. `undefined` is a gap. */
  valueAgo: (days: number) => number | undefined;
}

/** Returns its port on loopback. It ends with the current test. */
export async function startPrometheus(days: number, series: readonly PastSeries[]): Promise<number> {
  const directory = scratchDirectory();
  const [input, config, data] = ['input', 'config.yml', 'data'].map((name) => join(directory, name)) as [
    string,
    string,
    string,
  ];
  const now = Math.floor(Date.now() / 1000);
  const ages = Array.from(
    { length: (days * DAY_SECONDS) / SCRAPE_SECONDS },
    (_, index) => index * SCRAPE_SECONDS,
  ).reverse();
  const lines = series.flatMap(({ name, labels, valueAgo }) => {
    const pairs = Object.entries(labels).map(([key, value]) => `${key}="${value}"`);
    return ages.flatMap((age) => {
      const value = valueAgo(age / DAY_SECONDS);
      return value === undefined ? [] : `${name}{${pairs.join()}} ${value} ${now - age}`;
    });
  });
  writeFileSync(input, `${lines.join('\n')}\n# EOF\n`);
  writeFileSync(config, '');
  const made = await run('promtool', [
    'tsdb',
    'create-blocks-from',
    '--max-block-duration=500h',
    'openmetrics',
    input,
    data,
  ]);
  expect(made.code, made.output).toBe(0);

  const ports = new Ports();
  const port = await ports.reserve();
  const server = start('prometheus', [
    ...[`--config.file=${config}`, `--storage.tsdb.path=${data}`, '--storage.tsdb.retention.time=60d'],
    `--web.listen-address=127.0.0.1:${port}`,
  ]);
  onTestFinished(async () => {
    server.signal('SIGKILL');
    await server.finished;
    ports.release();
  });
  await vi.waitFor(async () => expect((await fetch(`http://127.0.0.1:${port}/-/ready`)).ok).toBe(true), PATIENTLY);
  return port;
}
