import type { ClusterConfig } from '../../model/cluster/config.js';
import type { NodesOfPool } from '../../model/cluster/edit.js';
import type { NodesChange } from '../../model/cluster/membership.js';
import type { ParsedLog } from '../../model/run/log.js';
import type { Snapshot, SnapshotCheck } from '../../model/stored/snapshot.js';
import type { Infrastructure } from '../terraform/port.js';

/** A project's cluster.yaml. `text` and `config` follow each save. */
export interface ClusterSource {
  readonly path: string;
  readonly text: string;
  readonly config: ClusterConfig;
  /** What `text`, which is this file's or an edit of it, becomes with that type set. Nothing is saved. */
  withType(text: string, target: NodesOfPool, type: string): string;
  /** The same for a node that is added or removed, or for another bootstrap node. */
  withNodes(text: string, change: NodesChange): string;
  save(text: string): Promise<void>;
}

/** The copies of snapshots on this machine. */
export interface SnapshotFiles {
  /** Where `snapshot` and `apply` keep their copies. */
  readonly directory: string;
  /** The names of the files in that directory. */
  names(): string[];
  /** The finished snapshots among them. */
  copies(): Snapshot[];
  /** The absolute path, if there is a file at this one. */
  fileAt(path: string): string | undefined;
  /** The server token that was saved beside a copy. */
  tokenOf(file: string): string | undefined;
  /** A private path that is removed when the command ends. */
  scratchFile(name: string): string;
  /** `path` is that of the uncompressed snapshot. */
  verify(file: string): Promise<SnapshotCheck & { readonly path: string }>;
}

/** The operator's directory: where its Terraform configuration comes from, and the one file of it that we may edit. */
export interface Checkout {
  readonly directory: string;
  readonly clusterFile: ClusterSource | undefined;
  readonly snapshots: SnapshotFiles;
  /** The latest run logs, oldest first. One that cannot be read is left out. */
  recentRuns(): ParsedLog[];
  /** Terraform, in a directory that has been synthesised and initialised if we are responsible for that. */
  terraform(): Promise<Infrastructure>;
  /** Saves cluster.yaml, and synthesises the configuration from it. */
  edit(text: string): Promise<void>;
  /** Forgets what was read and synthesised, since the operator may have edited the project during a long wait. */
  reload(): Promise<void>;
}
