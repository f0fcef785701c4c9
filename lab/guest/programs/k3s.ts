import { reason } from '../files.js';
import { clusterReset } from '../k3s/cluster-reset.js';
import { crictl } from '../k3s/crictl.js';
import { etcdSnapshot } from '../k3s/etcd-snapshot.js';
import { logLine } from '../k3s/journal.js';
import { kubectl } from '../k3s/kubectl.js';
import { Fatal } from '../kubelet/fatal.js';
import { Exit, type Program } from '../shell/process.js';

export const k3s: Program = async (process) => {
  const service = process.system.k3s ?? process.fail('command not found', 127);
  const [command = '', ...args] = process.args;
  try {
    if (command === 'etcd-snapshot') return await etcdSnapshot(process, service, args);
    if (command === 'crictl') return crictl(process, service, args);
    if (command === 'kubectl') return await kubectl(process, service, args);
    if (command === 'server') return await clusterReset(process, service, args);
  } catch (error) {
    if (error instanceof Exit) throw error;
    const isFileError = error instanceof Error && 'code' in error && !(error instanceof Fatal);
    throw new Exit(logLine('fatal', isFileError ? reason(error).toLowerCase() : (error as Error).message));
  }
  if (command !== '--version' && command !== '-v') throw new Exit(`No help topic for '${command}'`, 3);
  return process.print(`k3s version ${service.installation.version} (6ab750f9)`, 'go version go1.24.11');
};
