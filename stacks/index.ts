export { App } from 'cdktf';
export { type ClusterConfig, clusterSchema } from '../model/cluster/config.js';
export { Failure } from '../model/util/errors.js';
export { type KubeletSection, type KubeletSettings, REFERENCE_SETTINGS } from '../model/kubelet/section.js';
export { ClusterStack } from './cluster.js';
export type { NodeServer } from './node.js';
export { readCluster } from './read-cluster.js';
