import { describe, expect, test } from 'vitest';
import type { K3sSetup } from '../../../../clients/guest/k3s-setup.js';
import { tokenHash } from '../../../../model/stored/snapshot.js';
import { everyCommand, pointAt, prepareReset, reset } from '../../../../runbooks/procedures/restore/commands.js';
import {
  assignRoles,
  restoreConcerns,
  withSavedToken,
  withSnapshotsToken,
} from '../../../../runbooks/procedures/restore/preflight.js';
import { isRebuiltSince } from '../../../../runbooks/procedures/restore/rebuilt.js';
import type { K3sServer } from '../../../../runbooks/procedures/restore/servers.js';
import type { Source } from '../../../../runbooks/procedures/restore/source.js';
import { k3sSetup } from '../../../support/fleet.js';
import { portWith } from '../../../support/ports.js';

const TOKEN = 'K10aa::server:hunter2';
const WORK = '/var/lib/rancher/k3s/server/k3s-rescale-restore';
const SOURCE: Source = {
  ...{ name: 'snap', origin: '/snap', path: '/snap', bytes: 2 ** 20, sha256: '', defect: undefined },
  tokenHashes: [tokenHash(TOKEN)],
  token: undefined,
};

function server(index: number, setup: Partial<K3sSetup> = {}, rest: Partial<K3sServer> = {}): K3sServer {
  const usual = k3sSetup({ role: 'server', unit: 'k3s', datastore: 'etcd' });
  return {
    name: `cp-${index}`,
    guest: portWith(),
    host: portWith(),
    address: `10.0.0.${index}`,
    setup: { ...usual, config: { ...setup.flags }, flags: {}, addresses: [`10.0.0.${index}`], ...setup },
    secrets: new Map([['token', 'hunter2']]),
    tokenOnDisk: TOKEN,
    ...rest,
  };
}

const rulesOf = (servers: K3sServer[], source = SOURCE, freeBytes = 2 ** 30) =>
  restoreConcerns(assignRoles(servers)!, source, freeBytes).map(({ rule }) => rule);

describe('the reset command', () => {
  test('overrides a server URL and S3, wherever they are set', () => {
    expect(reset(server(1, { config: { server: 'https://10.0.0.2:6443', 'etcd-s3': true } })).argv).toEqual([
      ...['k3s', 'server', '--cluster-reset', `--cluster-reset-restore-path=${WORK}/snapshot`],
      ...[`--token-file=${WORK}/token`, '--server=', '--etcd-s3=false'],
    ]);
  });

  test("repeats the unit's options, with its secrets in files", () => {
    const flags = {
      'node-ip': ['10.0.0.1'],
      'cluster-init': true,
      server: 'https://lb',
      token: '********',
      'agent-token': '********',
    };
    const secrets = new Map(
      Object.entries({ token: 'hunter2', 'agent-token': 'hunter3', 'etcd-s3-secret-key': 'hunter4' }),
    );
    const first = server(1, { flags, dataDir: '/data', configFile: '/k3s.yaml' }, { secrets });
    expect(reset(first).argv.slice(4).sort()).toEqual([
      '--agent-token-file=/data/server/k3s-rescale-restore/agent-token',
      ...['--cluster-init=true', '--config=/k3s.yaml', '--data-dir=/data', '--node-ip=10.0.0.1', '--server='],
      '--token-file=/data/server/k3s-rescale-restore/token',
    ]);
    const shown = everyCommand(assignRoles([first, server(2)])!, '/file', 1).map(({ argv, input }) => [
      argv,
      input?.description,
    ]);
    expect(JSON.stringify(shown)).not.toContain('hunter');
  });

  test("puts back k3s's token file only where it is missing", () => {
    expect(prepareReset(server(1)).map(({ argv }) => argv[0])).toEqual(['rm']);
    expect(prepareReset(server(1, {}, { tokenOnDisk: undefined })).map(({ argv }) => argv[0])).toEqual([
      'cp',
      'chmod',
      'rm',
    ]);
  });
});

describe('the peers', () => {
  test("are sent to the restored server's node address, and found no cluster of their own", () => {
    const first = server(1, { config: { 'node-ip': ['fd00::1,10.0.0.1'], 'https-listen-port': 7443 } });
    expect(JSON.parse(pointAt(first, server(2))[1]!.input!.description)).toEqual({
      server: 'https://[fd00::1]:7443',
      'cluster-init': false,
      'token-file': `${WORK}/token`,
    });
  });

  test('decide who is first when their units name a server, and are refused when they disagree', () => {
    const boundTo = (index: number) => ({ flags: { server: `https://10.0.0.${index}:6443` } });
    const agreeing = [server(1, boundTo(3)), server(2, boundTo(3)), server(3), server(4, { datastore: 'external' })];
    expect(assignRoles(agreeing)).toMatchObject({ first: { name: 'cp-3' }, apiOnly: [{ name: 'cp-4' }] });
    expect(rulesOf(agreeing)).toEqual([]);
    expect(rulesOf([server(1), server(2, boundTo(1)), server(3, boundTo(2))])).toEqual(['cannot-rejoin']);
  });
});

describe('refusals', () => {
  const withToken = (token?: string) =>
    server(2, {}, { secrets: new Map(token ? [['token', token]] : []), tokenOnDisk: undefined });
  const unmarked = { ...SOURCE, tokenHashes: [] };

  test("the token must be the snapshot's, by the snapshot itself or else by the one saved with it", () => {
    expect(rulesOf([server(1), withToken(TOKEN)])).toEqual([]);
    expect(rulesOf([server(1), withToken('rotated')])).toEqual(['wrong-token']);
    expect(rulesOf([withToken('rotated')], { ...unmarked, token: TOKEN })).toEqual(['wrong-token']);
    expect(rulesOf([server(1)], unmarked)).toEqual(['token-unchecked']);
    expect(rulesOf([server(1), withToken('staging')], unmarked)).toEqual(['several-clusters']);
    expect(rulesOf([server(1)], { ...SOURCE, token: 'K10bb::server:hunter2' })).toEqual(['other-authority']);
  });

  test('a server with no token takes the saved one, if there is one', () => {
    const saved = { ...SOURCE, token: TOKEN };
    expect(rulesOf([withSavedToken(withToken(), SOURCE)])).toEqual(['no-token']);
    expect(rulesOf([withSavedToken(withToken(), saved)], saved)).toEqual([]);
  });

  test('there must be room, and etcd', () => {
    const large = { ...SOURCE, bytes: 2 ** 30 };
    expect(rulesOf([server(1)], large, 3.2 * 2 ** 30)).toEqual(['no-room-for-restore']);
    expect(rulesOf([server(1)], large, 3.25 * 2 ** 30)).toEqual([]);
    expect(assignRoles([server(1, { datastore: 'sqlite' })])).toBeUndefined();
  });
});

describe('a rebuilt server', () => {
  const saved = { ...SOURCE, token: TOKEN };
  const rebuilt = (secrets: Record<string, string>, setup: Partial<K3sSetup> = {}) => {
    const tokenOnDisk = `K10bb::server:${secrets.token}`;
    return server(1, setup, { rebuiltAs: 7, tokenOnDisk, secrets: new Map(Object.entries(secrets)) });
  };

  test.each([
    ['./copies/daily-cp-1-1753178523.zip', '2025-07-23T00:00:00Z', true],
    ['daily-cp-1-1753178523', '2025-07-22T00:00:00Z', false],
    ['daily-cp-2-1753178523', '2025-07-23T00:00:00Z', false],
    ['daily-cp-1', '2025-07-23T00:00:00Z', false],
    ['daily-cp-1-1753178523', undefined, false],
  ])('is known by the name and the time of the snapshot: %s, created %s', (snapshot, created, expected) => {
    expect(isRebuiltSince(snapshot, { name: 'CP-1', created })).toBe(expected);
  });

  test('may have another authority only if it is alone', () => {
    expect(rulesOf([rebuilt({ token: 'hunter2' })], saved)).toEqual(['rebuilt-server']);
    expect(rulesOf([rebuilt({ token: 'hunter2' }), server(2)], saved)).toEqual(['other-authority']);
  });

  test("takes the snapshot's token, unless that would not last or would not let the workers in", () => {
    const rules = (first: K3sServer, source = saved) => rulesOf([withSnapshotsToken(first, source)], source);
    expect(rules(rebuilt({ token: 'new' }))).toEqual(['rebuilt-server', 'token-replaced']);
    expect(rules(rebuilt({ token: 'new' }), { ...saved, token: 'stray' })).toContain('wrong-token');
    expect(rules(rebuilt({ token: 'new', 'agent-token': 'newer' }))).toContain('wrong-token');
    expect(rules(rebuilt({ token: 'new' }, { flags: { 'token-file': '/token' } }))).toContain('wrong-token');
  });
});
