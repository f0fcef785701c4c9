import { join } from 'node:path';

/** Holds package.json. The lab runs from dist/lab, and its tests load it from lab. */
export const PACKAGE_ROOT = join(import.meta.dirname, import.meta.filename.endsWith('.ts') ? '..' : '../..');

const PLACES = {
  internals: '.lab',
  /** Its presence is what makes a directory a lab's. */
  log: '.lab/lab.log',
  /** The names that `--module` has put into the project. */
  copied: '.lab/copied.json',
  bin: '.lab/bin',
  ssh: '.lab/ssh',
  mirror: '.lab/mirror',
  terraformConfig: '.lab/terraformrc',
  /** Everything under it is deleted when the lab ends. */
  run: '.lab/run',
  control: '.lab/run/control.json',
  processes: '.lab/run/processes',
  /** Names the `lab up` that has claimed the directory. It may install programs for a while before a daemon runs. */
  starter: '.lab/run/starter',
  kubeconfig: '.lab/run/kubeconfig',
  cluster: '.lab/run/cluster',
  guests: '.lab/run/guests',
  volumes: '.lab/run/volumes',
  kubectlCache: '.lab/run/kubectl-cache',
};

/** Where the lab in `directory` keeps what is not part of the project. */
export function labPaths(directory: string): Readonly<typeof PLACES> {
  const absolute = Object.entries(PLACES).map(([name, place]) => [name, join(directory, place)]);
  return Object.fromEntries(absolute) as typeof PLACES;
}
