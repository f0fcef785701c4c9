import type { K3sSetup } from '../../../clients/guest/k3s-setup.js';

const DROP_IN = 'zz-k3s-rescale-restore.yaml';
const TOKEN_DROP_IN = 'zz-k3s-rescale-token.yaml';

/** Where a restore finds and keeps things on a server. */
export function pathsOn({
  setup,
}: {
  readonly setup: K3sSetup;
}): Record<
  'work' | 'snapshot' | 'oldData' | 'db' | 'etcd' | 'resetFlag' | 'dropIn' | 'keptToken' | 'tokenDropIn',
  string
> {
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
    keptToken: `${setup.dataDir}/server/restored-token`,
    tokenDropIn: `${setup.configFile}.d/${TOKEN_DROP_IN}`,
  };
}
