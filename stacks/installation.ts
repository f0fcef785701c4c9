import type { ClusterConfig } from '../model/cluster/config.js';
import type { ClusterNode } from '../model/cluster/nodes.js';

/** What every node of a cluster is installed with. The tokens and the id may be CDKTF tokens. */
export interface Installation {
  readonly config: ClusterConfig;
  readonly bootstrap: ClusterNode;
  readonly networkId: number;
  readonly k3sToken: string;
  readonly hcloudToken: string;
}
