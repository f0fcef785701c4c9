import { posix } from 'node:path';
import { outputOf, type RemoteHost, succeeds } from '../ssh/remote-host.js';
import type { K3sSetup } from './k3s-setup.js';
import type { Manifests } from './port.js';

/** k3s writes these at each start, on every server. */
const PACKAGED = /^((ccm|coredns|local-storage|rolebindings|runtimes|traefik)\.yaml$|metrics-server\/)/;
/** k3s applies no file with this ending, so it never sees one that is half written. */
const DRAFT = '.k3s-rescale-new';

export function manifestsOn(host: RemoteHost, { dataDir }: K3sSetup): Manifests {
  const directory = `${dataDir}/server/manifests`;
  return {
    async list() {
      if (!(await succeeds(host, ['test', '-e', directory]))) return [];
      const paths = (await outputOf(host, ['find', directory, '-type', 'f'])).split('\n').filter(Boolean);
      return paths
        .map((path) => path.slice(directory.length + 1))
        .filter((path) => !PACKAGED.test(path) && !path.endsWith(DRAFT))
        .sort();
    },
    read: (path) => outputOf(host, ['cat', `${directory}/${path}`]),
    async write(path, text) {
      const [file, draft] = [`${directory}/${path}`, `${directory}/${path}${DRAFT}`];
      await outputOf(host, ['mkdir', '-p', posix.dirname(file)]);
      await outputOf(host, ['touch', draft]);
      await outputOf(host, ['chmod', '600', draft]);
      await outputOf(host, ['tee', draft], { input: text });
      await outputOf(host, ['mv', '-f', draft, file], { repeatable: false });
    },
  };
}
