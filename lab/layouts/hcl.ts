import { copyFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../paths.js';
import { nodeFromName, type Layout } from './layout.js';

/** Plain Terraform with `count` pools, as people write it by hand. */
export const hclLayout: Layout = {
  nodeOf: nodeFromName,
  async writeProject({ directory, controlPlanes, workers, datastore }) {
    const variables = `control_plane_type = "cax11"
control_plane_count = ${controlPlanes}

worker_type = "cax11"
worker_count = ${workers}

datastore = "${datastore}"
`;
    await copyFile(join(PACKAGE_ROOT, 'lab/layouts/hcl/main.tf'), join(directory, 'main.tf'));
    await writeFile(join(directory, 'terraform.tfvars'), variables);
    return directory;
  },
};
