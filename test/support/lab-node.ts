import type { CommandResult, RemoteHost } from '../../clients/ssh/remote-host.js';
import { bootedGuest, KEY, type GuestSetup } from './guest.js';
import { openPool, useHome } from './ssh.js';

/** One of the lab's guests, and the product's way to it. */
export async function labNode(setup?: GuestSetup) {
  const identityFile = useHome().write('key', KEY.privateKey);
  const lab = await bootedGuest(setup);
  const { pool } = openPool({ identityFile, port: lab.guest.sshPort });
  return { ...lab, host: pool.host({ name: 'node-0', ipv4: '127.0.0.1' }) };
}

type Answer = (line: string, run: () => Promise<CommandResult>) => string | Promise<CommandResult> | undefined;

/** The same host, with some commands answered otherwise: a string is the output of a success. */
export function answering(host: RemoteHost, answer: Answer): RemoteHost {
  return {
    name: host.name,
    route: host.route,
    download: (path, file) => host.download(path, file),
    upload: (file, path) => host.upload(file, path),
    forward: (port) => host.forward(port),
    disconnect: () => host.disconnect(),
    run: async (argv, options) => {
      const run = () => host.run(argv, options);
      const given = answer(argv.join(' '), run) ?? run();
      return typeof given === 'string' ? { code: 0, stdout: given, stderr: '' } : given;
    },
  };
}
