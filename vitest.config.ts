import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const MINUTE = 60_000;
const setupFiles = ['test/support/isolate.ts'];
const globalSetup = ['test/support/install-programs.ts'];
const patient = { setupFiles, globalSetup, testTimeout: 10 * MINUTE, hookTimeout: 10 * MINUTE };

export default defineConfig({
  test: {
    // A lab's tests spend much of their time waiting, so two cores can carry three.
    maxWorkers: Math.min(availableParallelism() + 1, 6),
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/**/*.{e2e,host}.test.ts'],
          setupFiles,
          testTimeout: MINUTE,
        },
      },
      // Start real programs: the built command, Terraform, a lab.
      { test: { name: 'e2e', include: ['test/**/*.e2e.test.ts'], ...patient } },
      // Need root: loop devices, OpenSSH, a real kubelet.
      { test: { name: 'host', include: ['test/**/*.host.test.ts'], ...patient } },
    ],
  },
});
