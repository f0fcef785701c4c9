import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CONDITIONS } from '../../runbooks/engine/guard-conditions.js';
import { explain, playBatch } from '../../simulation/batch.js';

test('the checker imports nothing but the types of the record', () => {
  const directory = new URL('../../simulation/checker/', import.meta.url);
  const sources = readdirSync(directory).map((file) => readFileSync(new URL(file, directory), 'utf8'));
  const imported = sources.flatMap((source) => [...source.matchAll(/ from '(.*)';/g)].map(([, path = '']) => path));
  expect(new Set(imported.filter((path) => !path.startsWith('./')))).toEqual(new Set(['../record.js']));
  expect(readFileSync(new URL('../record.ts', directory), 'utf8')).not.toMatch(/^import /m);
});

test('a product that cuts the power without consent is caught, and the failure gives the seed and a timeline', async () => {
  const { consent } = CONDITIONS;
  CONDITIONS.consent = () => [];
  try {
    for (let seed = 1; seed < 1000; seed++) {
      const [finding] = (await playBatch(seed, 1)).findings;
      if (!finding) continue;
      const report = await explain(finding);
      expect(report).toContain(`Seed ${seed} breaks hard-cut`);
      expect(report).toMatch(/run \d: poweroff prod-\S+\n>+ {2}hard-cut: .* there was no consent/);
      return;
    }
    expect.fail('No history noticed.');
  } finally {
    CONDITIONS.consent = consent;
  }
});
