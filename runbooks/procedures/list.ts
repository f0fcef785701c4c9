import type { Procedure } from '../engine/procedure.js';

interface Listed {
  readonly load: () => Promise<Procedure>;
  /**
   * With a name and a summary, the procedure gets a generic command that takes nodes and pools. The others have their
   * own command file.
   */
  readonly name?: string;
  readonly summary?: string;
}

/** Every procedure. Each is loaded on demand, so that this list costs the gate's start-up nothing. */
export const PROCEDURES: readonly Listed[] = [
  { load: async () => (await import('./resize/apply.js')).apply },
  { load: async () => (await import('./resize/prepare.js')).prepare },
  { load: async () => (await import('./resize/finish.js')).finish },
  { load: async () => (await import('./resize/abort.js')).abort },
  { load: async () => (await import('./turnover/commands.js')).replace },
  { load: async () => (await import('./turnover/commands.js')).retire },
  { load: async () => (await import('./turnover/commands.js')).scale },
  { load: async () => (await import('./kubelet/apply.js')).kubeletApply },
];
