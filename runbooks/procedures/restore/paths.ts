import type { K3sSetup } from '../../../clients/guest/k3s-setup.js';

const DROP_IN = 'zz-k3s-rescale-restore.yaml';

/** Where a restore finds and keeps things on a server. */
export function pathsOn({
  setup,
}: {
  readonly setup: K3sSetup;
}): Record<'work' | 'snapshot' | 'oldData' | 'db' | 'etcd' | 'resetFlag' | 'dropIn', string> {
  const work = `${setup.dataDir}/server/k3s-rescale-restore`;
  const db = `${setup.dataDir}/server/db`;
  const dropIn = `${setup.configFile}.d/${DROP_IN}`;
  return {
    work,
    snapshot: `${work}/snapshot`,
    oldData: `${work}/old-data`,
    db,
    etcd: `${db}/etcd`,
    resetFlag: `${db}/reset-flag`,
    dropIn,
  };
}
