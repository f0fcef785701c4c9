import { copyFile, cp, readdir, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { labPaths, PACKAGE_ROOT } from '../paths.js';
import { nodeFromName, type Layout } from './layout.js';

/** Another directory's state, or its way to a backend, would describe servers that are not the lab's. */
const NOT_COPIED = /^\.(terraform|git|lab|k3s-rescale)$|\.tfstate(\.|$)/;

/** Plain Terraform with `count` pools, as people write it by hand. */
export const hclLayout: Layout = {
  // A pool is named after its resource, which has an underscore where the server's name has a hyphen.
  nodeOf: (machine) => nodeFromName(machine)?.replace(/^control-plane\//, 'control_plane/'),
  async writeProject({ directory, controlPlanes, workers, workerType = 'cax11', datastore, module }) {
    if (module !== undefined) return copyProject(module, directory);
    const variables = `control_plane_type = "cax11"
control_plane_count = ${controlPlanes}

worker_type = "${workerType}"
worker_count = ${workers}

datastore = "${datastore}"
`;
    await copyFile(join(PACKAGE_ROOT, 'lab/layouts/hcl/main.tf'), join(directory, 'main.tf'));
    await writeFile(join(directory, 'terraform.tfvars'), variables);
    return directory;
  },
};

async function copyProject(from: string, directory: string): Promise<string> {
  const isCopied = (path: string): boolean => !NOT_COPIED.test(basename(path));
  await writeFile(labPaths(directory).copied, JSON.stringify((await readdir(from)).filter(isCopied)));
  await cp(from, directory, { recursive: true, dereference: true, filter: isCopied });
  return directory;
}
