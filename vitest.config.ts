import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';

const MINUTE = 60_000;

/** The one run on a lab that `npm test` makes. */
const SMOKE = 'test/e2e/resize.e2e.test.ts';
/** It takes no program, but the provider's bindings, which the build generates. */
const SYNTHESIS = 'test/stacks/cluster.test.ts';
/** They need no program, but take seconds each: many generated cases, or ESLint. */
const THOROUGH = [
  'test/docs/manual.test.ts',
  'test/inspector/properties.test.ts',
  'test/model/kubelet/rules.test.ts',
  'test/scripts/dev/eslint-config.test.ts',
];
/** CI has no time for these runs on the lab. It plays the stories of the first four in the simulation. */
const EXTENDED = [
  'test/e2e/safety-dead-node.e2e.test.ts',
  'test/e2e/safety-maintenance.e2e.test.ts',
  'test/e2e/safety-paused-run.e2e.test.ts',
  'test/e2e/safety-soak.e2e.test.ts',
  'test/e2e/turnover-surprises.e2e.test.ts',
  'test/e2e/rehearse-layouts.e2e.test.ts',
];
/** A test that uses one of these starts etcd and an API server. */
const STARTS_A_CLUSTER = /\b(startLab|startOwnLab|startRig)\(|'lab', 'up'/;

const files = readdirSync(join(import.meta.dirname, 'test'), { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.test.ts'))
  .map((path) => `test/${path}`);
const says = (pattern: RegExp) => (path: string) => pattern.test(readFileSync(join(import.meta.dirname, path), 'utf8'));

function tierOf(path: string): string {
  if (path.startsWith('test/simulation/')) return 'simulation';
  if (THOROUGH.includes(path)) return 'thorough';
  if (EXTENDED.includes(path)) return 'extended';
  if (path.endsWith('.vm.test.ts')) return 'vm';
  if (path.endsWith('.host.test.ts')) return 'host';
  if (path === SMOKE || path === SYNTHESIS) return 'e2e';
  if (path.endsWith('.e2e.test.ts'))
    return path.startsWith('test/e2e/') || says(STARTS_A_CLUSTER)(path) ? 'lab' : 'e2e';
  return says(/\bvi\.mock\(/)(path) ? 'unit-mocked' : 'unit';
}

const setupFiles = ['test/support/isolate.ts'];
/** These files share their workers' modules, since importing those anew for each would take longer than the tests. */
const inMemory = { isolate: false, setupFiles: [...setupFiles, 'test/support/tidy-worker.ts'] };
const withPrograms = {
  setupFiles,
  globalSetup: ['test/support/fresh-build.ts', 'test/support/install-programs.ts'],
  testTimeout: 15 * MINUTE,
  hookTimeout: 10 * MINUTE,
};

const TIERS = {
  unit: { ...inMemory, testTimeout: MINUTE },
  // A mocked module must not reach another file.
  'unit-mocked': { setupFiles, testTimeout: MINUTE },
  thorough: { ...inMemory, testTimeout: MINUTE },
  simulation: { ...inMemory, testTimeout: 5 * MINUTE },
  // The built command, Terraform, kubectl and SSH.
  e2e: withPrograms,
  lab: withPrograms,
  extended: withPrograms,
  // They need root: loop devices, OpenSSH, a real kubelet.
  host: withPrograms,
  // Workers under QEMU. Their lab starts with a build of the image, unless that is cached.
  vm: { ...withPrograms, hookTimeout: 20 * MINUTE },
};

export default defineConfig({
  test: {
    // A lab's tests spend much of their time waiting, so two cores can carry three.
    maxWorkers: Math.min(availableParallelism() + 1, 6),
    projects: Object.entries(TIERS).map(([name, options]) => ({
      test: { name, include: files.filter((path) => tierOf(path) === name), ...options },
    })),
  },
});
