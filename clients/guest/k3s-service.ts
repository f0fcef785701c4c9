import { posix } from 'node:path';
import { formatDuration, MINUTE } from '../../model/util/duration.js';
import { Failure } from '../../model/util/errors.js';
import type { K3sRole, ServiceState } from '../../model/guest/facts.js';
import { CommandTimedOut, outputOf, type RemoteHost, succeeds } from '../ssh/remote-host.js';
import { findK3sUnit, showUnit } from './k3s-unit.js';

const DEFAULT_LIMIT = 5 * MINUTE;

/** k3s under systemd on one node. Stopping it leaves the node's containers running. */
export class K3sService {
  private unitName: string | undefined;

  constructor(
    private readonly host: RemoteHost,
    private readonly role: K3sRole,
  ) {}

  async state(): Promise<ServiceState> {
    const shown = await showUnit(this.host, await this.unit(), ['ActiveState', 'SubState', 'NRestarts']);
    const { ActiveState: activeState = '', SubState: subState = '', NRestarts } = shown;
    return { active: activeState === 'active', activeState, subState, restarts: Number(NRestarts) };
  }

  /** Tells one k3s process from the next. */
  async invocation(): Promise<string> {
    return (await showUnit(this.host, await this.unit(), ['InvocationID'])).InvocationID ?? '';
  }

  /** Resolves when k3s says that it is ready, which it may do just before its kubelet crashes: look again later. */
  start(timeoutMs = DEFAULT_LIMIT): Promise<void> {
    return this.control('start', timeoutMs);
  }

  /** As `start`. If the connection drops meanwhile, k3s may be restarted twice. */
  restartService(timeoutMs = DEFAULT_LIMIT): Promise<void> {
    return this.control('restart', timeoutMs);
  }

  stopService(timeoutMs = DEFAULT_LIMIT): Promise<void> {
    return this.control('stop', timeoutMs);
  }

  async isRetired(): Promise<boolean> {
    const unit = await this.unit();
    const { Restart } = await showUnit(this.host, unit, ['Restart']);
    return Restart === 'no' && (await succeeds(this.host, ['test', '-e', retirementOf(unit)]));
  }

  /** `systemctl mask` will not do, because k3s's installer puts the unit where the mask would go. */
  async setRetired(isRetired: boolean): Promise<void> {
    const { host } = this;
    const path = retirementOf(await this.unit());
    if (isRetired) {
      await outputOf(host, ['mkdir', '-p', posix.dirname(path)]);
      await outputOf(host, ['tee', path], { input: `[Unit]\nConditionPathExists=!${path}\n[Service]\nRestart=no\n` });
      await outputOf(host, ['sync', path]);
    } else await outputOf(host, ['rm', '-f', path]);
    await outputOf(host, ['systemctl', 'daemon-reload']);
  }

  async journalTail(lines: number): Promise<string> {
    const argv = ['journalctl', '-u', await this.unit(), '-n', String(lines), '--no-pager'];
    return hideTokens(await outputOf(this.host, argv)).trimEnd();
  }

  private async unit(): Promise<string> {
    return (this.unitName ??= (await findK3sUnit(this.host, this.role)).name);
  }

  /** The unit has no start timeout of its own: an agent that finds no server would keep systemctl waiting forever. */
  private async control(verb: 'start' | 'restart' | 'stop', timeoutMs: number): Promise<void> {
    const unit = await this.unit();
    let problem: string;
    try {
      const { code, stderr } = await this.host.run(['systemctl', verb, unit], { repeatable: true, timeoutMs });
      if (code === 0) return;
      problem = `: ${stderr.trim().split('\n')[0] ?? ''}`;
    } catch (error) {
      if (!(error instanceof CommandTimedOut)) throw error;
      problem = ` within ${formatDuration(timeoutMs)}; systemd is still trying.`;
    }
    const journal = await this.journalTail(10).catch(() => '(cannot be read)');
    throw new Failure(`${unit} did not ${verb} on ${this.host.name}${problem}\nThe end of its journal:\n${journal}`);
  }
}

function retirementOf(unit: string): string {
  return `/etc/systemd/system/${unit.replace(/\.service$/, '')}.service.d/zz-k3s-rescale-retired.conf`;
}

/** k3s logs some of its command lines, and passwords in datastore addresses. */
export function hideTokens(text: string): string {
  return text
    .replace(/K10[0-9a-f]+::[^\s"']+/g, '********')
    .replace(/((?:--|K3S_)[\w-]*(?:token|secret-key)[= ])[^\s"']+/gi, '$1********')
    .replace(/(:\/\/[^\s:/@]+:)[^\s@]+@/g, '$1********@');
}
