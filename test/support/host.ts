import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { TestContext } from 'vitest';

const SYSTEM_PATH = ['/usr/sbin', '/usr/bin', '/sbin', '/bin'];

/** Skips a test that needs root or system programs, saying why. With K3S_RESCALE_REQUIRE_HOST_TESTS=1 it fails instead. */
export function requireHost(context: Pick<TestContext, 'skip'>, programs: readonly string[] = []): void {
  if (process.platform !== 'linux' || process.getuid?.() !== 0) skipHostTest(context, 'needs root on Linux');
  const directories = [...SYSTEM_PATH, ...(process.env.PATH ?? '').split(delimiter)];
  const missing = programs.filter((program) => !directories.some((directory) => existsSync(join(directory, program))));
  if (missing.length > 0) skipHostTest(context, `needs ${missing.join(', ')}`);
}

/** The same for any other thing that this machine lacks. */
export function skipHostTest(context: Pick<TestContext, 'skip'>, reason: string): never {
  if (process.env.K3S_RESCALE_REQUIRE_HOST_TESTS === '1')
    throw new Error(`This test may not be skipped, but it ${reason}.`);
  return context.skip(reason);
}
