import type { ClusterPrograms } from '../lab-cluster.js';
import type { Credentials } from './credentials.js';
import type { Ports } from './ports.js';
import type { Processes } from './processes.js';

/** What every real program of one cluster is started with. */
export interface Facilities {
  readonly directory: string;
  readonly programs: ClusterPrograms;
  readonly credentials: Credentials;
  readonly processes: Processes;
  readonly ports: Ports;
  readonly hasRealNodes?: boolean | undefined;
  /** Whether the cluster is a copy of a user's. */
  readonly isCopy?: boolean;
  /** Logs a failure of background work, which has no caller to throw to. */
  readonly report: (error: unknown) => void;
}
