import { MINUTE } from '../../model/util/duration.js';
import { Failure } from '../../model/util/errors.js';
import { partitionLags } from '../../model/guest/growth.js';
import type { Filesystem, GuestFacts } from '../../model/guest/facts.js';
import { commandFailure, outputOf, type RemoteHost } from '../ssh/remote-host.js';

const PATIENT = { repeatable: true, timeoutMs: 10 * MINUTE };

/**
 * Grows the kubelet's partition into the disk and its filesystem into the partition, while mounted. It is safe to
 * repeat, and proves nothing: measure again afterwards, and restart k3s for the kubelet to see it.
 */
export async function growStorage(host: RemoteHost, facts: GuestFacts): Promise<void> {
  const { disk, partition, filesystem, fixedLayout } = facts;
  if (fixedLayout !== undefined) throw new Failure(`${host.name}: not growing anything, since ${fixedLayout}.`);
  const resize = resizeCommand(filesystem);
  if (!resize) {
    throw new Failure(
      `${host.name}: ${filesystem.mountPoint} is ${filesystem.type}, and only ext4, xfs and btrfs can be grown. ` +
        'Grow it by hand, then run this again.',
    );
  }
  if (partition && partitionLags(facts)) {
    // growpart needs a temporary directory, and the disk may well be full.
    const argv = ['env', 'TMPDIR=/run', 'growpart', disk.path, String(partition.number)];
    const result = await host.run(argv, PATIENT);
    if (result.code !== 0 && !result.stdout.startsWith('NOCHANGE')) {
      throw commandFailure(host, argv, { ...result, stderr: result.stderr + result.stdout });
    }
  }
  await outputOf(host, resize, PATIENT);
}

function resizeCommand({ type, device, mountPoint }: Filesystem): string[] | undefined {
  if (type === 'ext4' || type === 'ext3') return ['resize2fs', device];
  if (type === 'xfs') return ['xfs_growfs', mountPoint];
  return type === 'btrfs' ? ['btrfs', 'filesystem', 'resize', 'max', mountPoint] : undefined;
}
