import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../paths.js';
import { runProgram } from '../run-program.js';
import type { LabSettings } from '../settings.js';
import { shellWord } from '../shell.js';
import { nodeFromName, type Layout } from './layout.js';

/** This package's own stack, from a cluster.yaml. */
export const cdktfLayout: Layout = {
  nodeOf: nodeFromName,
  async writeProject(settings) {
    const { directory } = settings;
    const app = join(PACKAGE_ROOT, 'dist/main.js');
    const cdktf = {
      language: 'typescript',
      app: [process.execPath, app].map(shellWord).join(' '),
      projectId: 'k3s-rescale-lab',
      sendCrashReports: false,
    };
    await writeFile(join(directory, 'cdktf.json'), `${JSON.stringify(cdktf, null, 2)}\n`);
    await writeFile(join(directory, 'cluster.yaml'), clusterYaml(settings));
    await runProgram(process.execPath, [app], { cwd: directory, env: process.env });
    return join(directory, 'cdktf.out/stacks/lab');
  },
};

function clusterYaml({ controlPlanes, workers, workerType, nodes }: LabSettings): string {
  const volumes = nodes === 'vm' ? '    volumes:\n      data: { sizeGb: 10, format: ext4 }\n' : '';
  return `# The lab's cluster. Nothing here reaches Hetzner while lab.env is loaded.
version: 1
name: lab
location: nbg1

pools:
  # With fewer than three, the Kubernetes API is down while one is resized.
  control-plane:
    role: control-plane
    serverType: cax11
    count: ${controlPlanes}

  # These run the web servers and Postgres.
  worker-nbg1:
    role: worker
    serverType: ${workerType ?? 'cax11 # the smallest Arm type'}
    count: ${workers}
${volumes}`;
}
