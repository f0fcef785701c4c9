export interface BlockDevice {
  readonly path: string;
  readonly bytes: number;
}

export interface Partition extends BlockDevice {
  readonly number: number;
}

export interface Filesystem {
  readonly device: string;
  readonly type: string;
  readonly mountPoint: string;
  readonly bytes: number;
  readonly freeBytes: number;
}

/** What a node's own kernel says about it. */
export interface GuestFacts {
  readonly bootId: string;
  readonly cores: number;
  readonly memoryBytes: number;
  /** The server's own disk: the one that a resize grows. */
  readonly disk: BlockDevice;
  /** The part of that disk under the kubelet's root directory, if it is on a partition of that disk at all. */
  readonly partition: Partition | undefined;
  readonly otherPartitions: readonly BlockDevice[];
  /** The one under the kubelet's root directory, whose size the Node reports. */
  readonly filesystem: Filesystem;
  /** Why that filesystem is not expected to follow the disk, as on LVM or a separate volume. Absent in usual layouts. */
  readonly fixedLayout?: string | undefined;
}

export type K3sRole = 'server' | 'agent';

/** Where a server keeps the cluster's objects. `external` is anywhere but on this node. */
export type Datastore = 'etcd' | 'sqlite' | 'external';

export interface ServiceState {
  readonly active: boolean;
  /** systemd's words, such as `activating` and `auto-restart` in a crash loop. */
  readonly activeState: string;
  readonly subState: string;
  readonly restarts: number;
}

export interface EtcdMemberHealth {
  /** It answers, has a leader and raises no alarm. */
  readonly healthy: boolean;
  readonly hasLeader: boolean;
  readonly isLeader: boolean;
  readonly learner: boolean;
  /** What is wrong, if it is not healthy. */
  readonly reason?: string | undefined;
}
