import { PROGRAM_NAMES } from '../../lab/programs/catalogue.js';
import { ensurePrograms } from '../../lab/programs/programs.js';

/** Runs once before the tests that start real programs, so that their workers do not each install them. */
export async function setup(): Promise<void> {
  await ensurePrograms(PROGRAM_NAMES, { onProgress: (message) => console.error(message) });
}
