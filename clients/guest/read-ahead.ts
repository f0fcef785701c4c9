// One SSH command for all the reads that a node is likely to be asked. Each command costs round trips, a login shell and sudo.
import { randomUUID } from 'node:crypto';
import { type CommandResult, type RemoteHost, shellLine } from '../ssh/remote-host.js';

/** A command that changes nothing, and reads no input. */
export type Read = readonly string[];

/** For these, failing is an answer. Any other read that fails is sent again alone, for its own error message. */
const MAY_SAY_NO = ['cat', 'ls', 'test'];

/** Returns the same host, except that it answers each of these reads once without asking the node. */
export async function readAhead(host: RemoteHost, reads: readonly Read[]): Promise<RemoteHost> {
  const answers = await askAll(host, reads);
  return {
    name: host.name,
    route: host.route,
    run: (argv, options) => {
      const line = shellLine(argv);
      const answer = answers.get(line);
      answers.delete(line);
      return answer ? Promise.resolve(answer) : host.run(argv, options);
    },
    download: (path, localFile) => host.download(path, localFile),
    upload: (localFile, path) => host.upload(localFile, path),
    forward: (port) => host.forward(port),
    disconnect: () => host.disconnect(),
  };
}

async function askAll(host: RemoteHost, reads: readonly Read[]): Promise<Map<string, CommandResult>> {
  // No file on the node can hold this text.
  const separator = randomUUID().slice(-12);
  const script = [`echo ${separator}:0`, ...reads.map((read) => `${shellLine(read)}; echo ${separator}:$?`)].join('; ');
  const { stdout } = await host.run(['sh', '-c', script], { repeatable: true });
  const [greeting, , ...parts] = stdout.split(new RegExp(`${separator}:(\\d+)\n`));
  const answers = new Map<string, CommandResult>();
  // A login shell's greeting would spoil later commands in the middle of a run. Without answers, each read is sent
  // alone and reports it now.
  if (greeting !== '' || parts.length !== 2 * reads.length + 1) return answers;
  reads.forEach((read, index) => {
    const answer = { stdout: parts[2 * index] ?? '', code: Number(parts[2 * index + 1]), stderr: '' };
    if (answer.code === 0 || MAY_SAY_NO.includes(read[0] ?? '')) answers.set(shellLine(read), answer);
  });
  return answers;
}
