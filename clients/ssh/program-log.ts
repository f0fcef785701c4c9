import { Failure, Unreachable, UsageError } from '../../model/util/errors.js';
import { LoginRefused, NoAgreement } from './connection.js';
import { describeHop, type Hop } from './hop.js';
import type { KnownHosts } from './known-hosts.js';
import { ConnectionLost } from './remote-host.js';

const KEPT_LINES = 20;
const NO_ANSWER =
  /connect to host|timed out|Could not resolve hostname|No route to host|is unreachable|Connection refused|connect failed/i;
const BROKEN_OFF = /^(kex_exchange_identification|ssh_exchange_identification|Connection (closed|reset) by)/;

/** What `ssh` prints while it logs in. It exits with 255 whatever went wrong, so only its output shows the cause. */
export class LoginLog {
  /** The server would take a key that is on a security key. */
  waitsForTouch = false;
  /** Stays true even if another key then logs in. */
  signingFailed = false;
  private readonly said: string[] = [];
  private readonly offered: string[] = [];
  private fingerprint: string | undefined;

  constructor(
    private readonly hop: Hop,
    private readonly knownHosts: KnownHosts,
  ) {}

  hear(line: string): void {
    const key = /^debug1: Offering public key: (.*?) (\S+) SHA256:/.exec(line);
    if (key) this.offered.push(`${key[1] ?? ''}${key[2]?.endsWith('-CERT') ? ' (certificate)' : ''}`);
    this.fingerprint ??= /^debug1: Server host (?:key|certificate): \S+ (SHA256:[\w+/]+)/.exec(line)?.[1];
    this.waitsForTouch ||= /^debug1: Server accepts key: .* \w+-SK(-CERT)? SHA256:/.test(line);
    if (/^(debug\d: |OpenSSH_|Warning: Permanently added|@+$|\s*$)/.test(line)) return;
    // We name the default keys explicitly, so ssh complains about those that do not exist.
    if (line.startsWith('no such identity') && this.hop.identityFiles.length === 0) return;
    this.signingFailed ||= line.includes('signing failed');
    this.said.push(line.trim().replace(/\.$/, ''));
    this.said.splice(0, this.said.length - KEPT_LINES);
  }

  /** Why ssh has ended without logging in. */
  failure(): Failure {
    const { hop, fingerprint } = this;
    const where = describeHop(hop);
    const said = this.said.join('\n');
    const reasons = this.said.filter((line) => !BROKEN_OFF.test(line));
    const words = (reasons.length > 0 ? reasons : this.said).slice(-4).join('; ') || 'ssh gave no reason';

    if (/^Host key verification failed|revoked by file/m.test(said)) {
      // Without a fingerprint, the message came from an ssh inside the ProxyCommand.
      const known =
        fingerprint === undefined || /revoked/i.test(said) ? undefined : this.knownHosts.refusal(hop, fingerprint);
      const remedy = `\`ssh ${hop.user}@${hop.destination}\` says more, and can record a new key.`;
      return known ?? new Failure(`ssh does not trust a host key on the way to ${where}: ${words}.\n${remedy}`);
    }
    if (this.waitsForTouch && this.signingFailed && !/incorrect passphrase|PIN/.test(said)) {
      return new Unreachable(
        `The security key did not sign the login to ${where}: ${words}. Plug it in, and touch it.`,
      );
    }
    if (/Permission denied \(|Too many authentication failures/i.test(said)) {
      const keys = this.offered.length > 0 ? ` Keys: ${this.offered.join(', ')}.` : '';
      return new LoginRefused(`${where} refused the SSH login.${keys} ssh said: ${words}.\n${tryByHand(hop)}`);
    }
    if (/^Unable to negotiate/m.test(said)) return new NoAgreement(`${where}: ${words}.`);
    if (NO_ANSWER.test(said)) return new Unreachable(`Cannot reach ${where} on SSH: ${words}.`);
    const hasProxy = hop.forProgram.proxycommand !== undefined && fingerprint === undefined;
    if (hasProxy && /(exec: .*|command) not found|^\S*sh: .*No such file or directory/m.test(said)) {
      return new UsageError(
        `The ProxyCommand for ${hop.label} cannot be run: ${words}. Install it, or correct the SSH config.`,
      );
    }
    if (/Bad configuration option|bad configuration options|^command-line|invalid characters/m.test(said)) {
      return new UsageError(`ssh rejects the settings for ${hop.label}: ${words}. It must be OpenSSH 8.4 or later.`);
    }
    // A proxy ends in the same way for a server that is still booting as for any other trouble.
    if (hasProxy) return new Unreachable(`Cannot reach ${where} on SSH: ${words}.`);
    return new ConnectionLost(`${where} broke off the SSH connection: ${words}.`, false);
  }
}

function tryByHand({ user, destination }: Hop): string {
  return `See whether \`ssh ${user}@${destination}\` works. Without a terminal, a key with a passphrase or PIN must be loaded with ssh-add. Passwords and one-time codes are not supported.`;
}
