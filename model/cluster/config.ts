import { parseYamlText } from '../yaml/parse.js';
import { conflicts } from './conflicts.js';
import { cluster, type ClusterConfig } from './shape.js';

export type { ClusterConfig, NodeConfig, PoolConfig, VolumeConfig } from './shape.js';

export const CLUSTER_FILE = 'cluster.yaml';

export const clusterSchema = cluster.superRefine((config, context) => {
  // Nodes can only be worked out from fields that are each valid.
  if (context.issues.length > 0) return;
  for (const { path, message } of conflicts(config)) context.addIssue({ code: 'custom', path: [...path], message });
});

export function parseCluster(text: string, fileName = CLUSTER_FILE): ClusterConfig {
  return parseYamlText(text, fileName, clusterSchema);
}
