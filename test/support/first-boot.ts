import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { App } from 'cdktf';
import { parse } from 'yaml';
import { parseCluster } from '../../model/cluster/config.js';
import { ClusterStack } from '../../stacks/index.js';
import { clusterYaml, workers } from './cluster-yaml.js';
import { run, scratchDirectory } from './command.js';

export const PRIVATE_IP = '10.0.122.10';

/**
 * A worker's user data, written out under a directory that stands for its root. `moved` are the directories that its
 * scripts find there too, and `programs` are shell scripts that take the place of real ones.
 */
export function firstBoot(volumes: string[], moved: string[], programs: Record<string, string>) {
  const root = scratchDirectory();
  const app = new App({ outdir: join(root, 'stack') });
  const pool = workers({ count: 1, volumes: Object.fromEntries(volumes.map((name) => [name, { sizeGb: 10 }])) });
  new ClusterStack(app, 'prod', parseCluster(clusterYaml({ 'worker-nbg1': pool })));
  app.synth();
  const { resource } = JSON.parse(readFileSync(join(root, 'stack/stacks/prod/cdk.tf.json'), 'utf8'));
  const config = parse(resource.hcloud_server['worker-nbg1_0'].user_data);
  const files: { path: string; content: string }[] = config.write_files;

  const write = (path: string, content: string) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content, { mode: 0o755 });
  };
  for (const directory of moved) mkdirSync(join(root, directory), { recursive: true });
  const places = new RegExp(`(?<![\\w/])(${moved.join('|')})/`, 'g');
  for (const { path, content } of files) write(path, content.replace(places, `${root}$&`));
  for (const [name, script] of Object.entries(programs)) write(`bin/${name}`, `#!/bin/sh\n${script}\n`);
  const env = { ROOT: root, PATH: `${root}/bin:${process.env.PATH}:/usr/sbin:/sbin` };

  /** What systemd runs before each start of k3s. */
  const beforeStart = files
    .filter(({ path }) => path.includes('/k3s-agent.service.d/'))
    .map(({ content }) => join(root, /^ExecStartPre=(.*)$/m.exec(content)![1]!));
  return {
    root,
    runcmd: config.runcmd as string[],
    beforeStart,
    write,
    read: (path: string) => readFileSync(join(root, path), 'utf8'),
    /** `wrapper` is a command that runs the shell, such as `unshare`. */
    sh(script: string, wrapper: string[] = []) {
      const [program, ...args] = [...wrapper, 'sh', '-ec', script];
      return run(program!, args, { env });
    },
  };
}
