import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { JUMP_USER, startJumpHost, type JumpHost } from './guest/jump-host.js';
import type { KeyPair } from './guest/ssh/keys.js';
import { labPaths } from './paths.js';
import type { LabServer, Servers } from './servers.js';

export interface SshHop {
  readonly user: string;
  readonly host: string;
  readonly port: number;
  readonly hostKey: string;
}

export interface SshRoute {
  readonly privateKey: string;
  readonly jump?: SshHop | undefined;
  readonly target: SshHop;
}

const LOOPBACK = '127.0.0.1';
const SSH_PORT = 22;

/** How the guests are reached. The key, known_hosts and ssh_config are the lab's own: ~/.ssh is never touched. */
export class SshAccess {
  private constructor(
    private readonly directory: string,
    private readonly key: KeyPair,
    private readonly servers: Servers,
    private readonly jumpHost: JumpHost | undefined,
  ) {}

  static async open(directory: string, key: KeyPair, servers: Servers, throughJumpHost: boolean): Promise<SshAccess> {
    const route = servers.sshPortAt;
    const jumpHost = throughJumpHost ? await startJumpHost({ authorizedKeys: [key.publicKey], route }) : undefined;
    return new SshAccess(directory, key, servers, jumpHost);
  }

  route(server: LabServer): SshRoute {
    const { sshPort, hostKey } = server.guest;
    const address =
      this.jumpHost === undefined
        ? { host: LOOPBACK, port: sshPort }
        : { host: server.machine.privateIp ?? server.name, port: SSH_PORT };
    return { privateKey: this.key.privateKey, jump: this.jump(), target: { user: 'root', ...address, hostKey } };
  }

  /** The `ssh` section of rescale.yaml. Behind a jump host, the nodes are found by their private addresses. */
  settings(): object {
    const files = {
      identityFile: '.lab/ssh/id',
      knownHostsFile: '.lab/ssh/known_hosts',
      configFile: '.lab/ssh/config',
    };
    const jump = this.jump();
    if (jump !== undefined) return { user: 'root', ...files, jumpHost: `${jump.user}@${jump.host}:${jump.port}` };
    const nodes = this.servers.all().map(({ name, guest }) => [name, { host: LOOPBACK, port: guest.sshPort }] as const);
    return { user: 'root', ...files, nodes: Object.fromEntries(nodes) };
  }

  writeFiles(): void {
    const { ssh } = labPaths(this.directory);
    const jump = this.jump();
    const targets = this.servers.all().map((server) => ({ name: server.name, ...this.route(server).target }));
    const hops = jump === undefined ? targets : [{ name: JUMP_USER, ...jump }, ...targets];
    const config = hops.flatMap(({ name, host, port, user }) => [
      `Host ${name}`,
      `  HostName ${host}`,
      `  Port ${port}`,
      `  User ${user}`,
      ...(jump !== undefined && name !== JUMP_USER ? [`  ProxyJump ${JUMP_USER}`] : []),
    ]);
    config.push(
      'Host *',
      `  IdentityFile ${configPath(join(ssh, 'id'))}`,
      '  IdentitiesOnly yes',
      `  UserKnownHostsFile ${configPath(join(ssh, 'known_hosts'))}`,
    );
    const knownHosts = hops.map(
      ({ host, port, hostKey }) => `${port === SSH_PORT ? host : `[${host}]:${port}`} ${hostKey}`,
    );
    mkdirSync(ssh, { recursive: true });
    replaceFile(join(ssh, 'id'), this.key.privateKey);
    replaceFile(join(ssh, 'config'), `${config.join('\n')}\n`);
    replaceFile(join(ssh, 'known_hosts'), `${knownHosts.join('\n')}\n`);
  }

  private jump(): SshHop | undefined {
    if (this.jumpHost === undefined) return undefined;
    return { user: JUMP_USER, host: LOOPBACK, port: this.jumpHost.sshPort, hostKey: this.jumpHost.hostKey };
  }
}

/** In one step, because a run may be reading it. */
function replaceFile(path: string, text: string): void {
  writeFileSync(`${path}.new`, text, { mode: 0o600 });
  renameSync(`${path}.new`, path);
}

/** As ssh_config wants a path: quoted, and with no `%` that could be taken for a token. */
function configPath(path: string): string {
  return `"${path.replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;
}
