import { rmSync } from 'node:fs';
import { z } from 'zod';
import { Queue, until } from '../waiting.js';
import type { EtcdMember } from './etcd-member.js';

const memberList = z.object({
  members: z.array(z.object({ ID: z.string(), peerURLs: z.array(z.string()), isLearner: z.boolean().optional() })),
});
type Listed = z.infer<typeof memberList>['members'][number];

const ANSWER_MS = 20_000;

/** Who belongs to the etcd cluster: founding it, joining it, leaving it and resetting it, as k3s does those. */
export class EtcdCluster {
  /** The voters' node names, as etcd listed them after the latest change. */
  nodeNames: readonly string[] = [];
  private readonly voters = new Map<EtcdMember, string>();
  private readonly changes = new Queue();

  nameOf(member: EtcdMember): string | undefined {
    return this.voters.get(member);
  }

  memberNamed(name: string): EtcdMember | undefined {
    return [...this.voters].find(([, each]) => each === name)?.[0];
  }

  isLastVoter(member: EtcdMember): boolean {
    return this.voters.has(member) && this.voters.size === 1;
  }

  /** `starting` is counted as if it were up already. */
  hasQuorum(starting?: EtcdMember): boolean {
    return [...this.voters.keys()].filter((voter) => voter.up || voter === starting).length > this.voters.size / 2;
  }

  /** Starts the member's process as a voter. `joins` says that its configuration points at another server. */
  async launch(member: EtcdMember, joins: boolean, signal: AbortSignal): Promise<void> {
    if (member.hasTombstone) {
      if (!joins) throw new Error('this node has been removed from the cluster, and has no server to join');
      member.setDataAside();
    }
    const name = member.storedName;
    if (name !== undefined) {
      if (this.voters.get(member) !== name) {
        throw new Error(`this server is a not a member of the etcd cluster: ${name} has data from before a reset`);
      }
      member.launch(name);
    } else if (joins) {
      if (this.votersBut(member).some(({ host }) => host === member.host)) {
        throw new Error('etcd cluster join failed: duplicate node name found, please use a unique name for this node');
      }
      // etcd takes no new member while one of its voters is down.
      await until(() => this.hasQuorum() && this.votersBut(member).every(({ up }) => up), signal);
      await this.changes.run(() => this.join(member, signal));
    } else {
      this.found(member);
    }
  }

  async reset(member: EtcdMember, snapshotFile: string | undefined): Promise<void> {
    const name = member.storedName ?? member.newName();
    if (snapshotFile === undefined) {
      member.launch(name, { ...member.aloneAs(name), 'force-new-cluster': true });
      await member.whenHealthy(AbortSignal.timeout(60_000)).finally(() => member.stop());
    } else {
      await member.restore(name, snapshotFile);
    }
    this.startOver(member, name);
  }

  /** As etcd does, it refuses to remove a voter unless the cluster has quorum both with it and without it. */
  canSpare(member: EtcdMember): boolean {
    const rest = this.votersBut(member);
    return this.hasQuorum() && rest.filter(({ up }) => up).length > rest.length / 2;
  }

  /** The leadership is moved away first, as k3s does since October 2025. */
  async remove(member: EtcdMember): Promise<void> {
    await this.changes.run(async () => {
      const heir = this.votersBut(member).find(({ up }) => up);
      if (!heir || !this.canSpare(member)) throw new Error(`etcd cannot spare ${member.host}: unhealthy cluster`);
      const listed = await this.ask('list', {}, heir);
      const idOf = ({ peerUrl }: EtcdMember): string | undefined =>
        listed.find(({ peerURLs }) => peerURLs.includes(peerUrl))?.ID;
      if (member.up) await member.handLeadershipTo(idOf(heir));
      const ID = idOf(member);
      const rest = ID === undefined ? listed : await this.ask('remove', { ID }, heir);
      this.voters.delete(member);
      this.noteVoters(rest);
    });
  }

  /** A member stays on the list when its server is deleted. The cluster is forgotten once all servers are deleted. */
  forgetUnlessAmong(existing: readonly (EtcdMember | undefined)[]): void {
    if ([...this.voters.keys()].some((voter) => existing.includes(voter))) return;
    this.voters.clear();
    this.nodeNames = [];
  }

  isEmpty(): boolean {
    return this.voters.size === 0;
  }

  private found(member: EtcdMember): void {
    if ([...this.voters.keys()].some((voter) => voter !== member)) {
      throw new Error('this server has no etcd data and no server to join: it would found a second, empty cluster');
    }
    const name = member.newName();
    member.launch(name, member.aloneAs(name));
    this.startOver(member, name);
  }

  private startOver(member: EtcdMember, name: string): void {
    this.voters.clear();
    this.voters.set(member, name);
    this.nodeNames = [member.host];
  }

  private votersBut(member: EtcdMember): EtcdMember[] {
    return [...this.voters.keys()].filter((voter) => voter !== member);
  }

  private noteVoters(listed: readonly Listed[]): void {
    const hostOf = ({ ID, peerURLs }: Listed): string =>
      [...this.voters.keys()].find(({ peerUrl }) => peerURLs.includes(peerUrl))?.host ?? ID;
    this.nodeNames = listed
      .filter(({ isLearner }) => !isLearner)
      .map(hostOf)
      .sort();
  }

  /** It joins as a learner, so that the cluster keeps its quorum meanwhile. */
  private async join(member: EtcdMember, signal: AbortSignal): Promise<void> {
    const isThis = (listed: Listed): boolean => listed.peerURLs.includes(member.peerUrl);
    const name = member.newName();
    try {
      await persist(async () => {
        await this.removeListed((listed) => isThis(listed) || listed.isLearner === true);
        this.voters.delete(member);
        await this.ask('add', { peerURLs: [member.peerUrl], isLearner: true });
      }, signal);
      // The newcomer checks its list of members against that of any one peer, so all of them must have heard of it.
      for (const voter of this.voters.keys()) {
        await until(async () => !voter.up || (await this.ask('list', {}, voter)).some(isThis), signal);
      }
      const peers = [...this.voters, [member, name] as const].map(([peer, peerName]) => `${peerName}=${peer.peerUrl}`);
      member.launch(name, { 'initial-cluster': peers.join(','), 'initial-cluster-state': 'existing' });
      await until(async () => {
        member.assertRunning();
        return this.promote(isThis).catch(() => false);
      }, signal);
      // Counting it before it is up would take the quorum from a cluster of one.
      await member.whenHealthy(signal);
      const listed = await this.ask('list', {}, member);
      this.voters.set(member, name);
      this.noteVoters(listed.map((each) => (isThis(each) ? { ...each, isLearner: false } : each)));
    } catch (error) {
      await member.stop();
      rmSync(member.directory, { recursive: true, force: true });
      throw error;
    }
  }

  private async promote(matches: (listed: Listed) => boolean): Promise<boolean> {
    const listed = (await this.ask('list', {})).find(matches);
    if (listed?.isLearner) await this.ask('promote', { ID: listed.ID });
    return listed !== undefined;
  }

  private async removeListed(matches: (listed: Listed) => boolean): Promise<void> {
    for (const { ID } of (await this.ask('list', {})).filter(matches)) await this.ask('remove', { ID });
  }

  private async ask(
    verb: 'list' | 'add' | 'promote' | 'remove',
    body: object,
    voter = [...this.voters.keys()].find((candidate) => candidate.up),
  ): Promise<Listed[]> {
    if (voter === undefined) throw new Error('no etcd member is running');
    const reply = await fetch(`${voter.clientUrl}/v3/cluster/member/${verb}`, {
      method: 'POST',
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(ANSWER_MS),
    });
    if (!reply.ok) throw new Error(`etcd refused to ${verb} a member: ${await reply.text()}`);
    return memberList.parse(await reply.json()).members;
  }
}

/** Membership changes fail during an election. */
function persist(attempt: () => Promise<void>, signal: AbortSignal): Promise<void> {
  return until(
    () =>
      attempt().then(
        () => true,
        () => false,
      ),
    signal,
  );
}
