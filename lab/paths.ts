import { join } from 'node:path';

/** Holds package.json. The lab runs from dist/lab, and its tests load it from lab. */
export const PACKAGE_ROOT = join(import.meta.dirname, import.meta.filename.endsWith('.ts') ? '..' : '../..');

/** Where a lab keeps what is not part of the project. All that is under `run` goes when the lab ends. */
export function labPaths(directory: string) {
  const internals = join(directory, '.lab');
  const run = join(internals, 'run');
  return {
    internals,
    /** Its presence is what makes a directory a lab's. */
    log: join(internals, 'lab.log'),
    bin: join(internals, 'bin'),
    ssh: join(internals, 'ssh'),
    mirror: join(internals, 'mirror'),
    terraformConfig: join(internals, 'terraformrc'),
    run,
    control: join(run, 'control.json'),
    processes: join(run, 'processes'),
    kubeconfig: join(run, 'kubeconfig'),
    cluster: join(run, 'cluster'),
    guests: join(run, 'guests'),
    kubectlCache: join(run, 'kubectl-cache'),
  } as const;
}
