import { existsSync, readFileSync, statSync } from 'node:fs';
import { CLUSTER_FILE, type ClusterConfig, clusterSchema } from '../model/cluster/config.js';
import { messageOf, UsageError } from '../model/util/errors.js';
import { checkYamlSize } from '../model/yaml/limits.js';
import { parseYamlFile } from '../model/yaml/parse.js';

/** Reads and validates cluster.yaml, by default in the working directory. Mistakes are thrown as a `Failure`. */
export function readCluster(path = CLUSTER_FILE): ClusterConfig {
  return parseYamlFile(read(path), path, clusterSchema);
}

function read(path: string): Buffer {
  if (existsSync(path)) checkYamlSize(statSync(path).size, path);
  try {
    return readFileSync(path);
  } catch (error) {
    throw new UsageError(
      `Cannot read ${path}: ${messageOf(error)}. Run this in the project's directory; "k3s-rescale init" writes one.`,
    );
  }
}
