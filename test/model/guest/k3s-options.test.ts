import { expect, test } from 'vitest';
import {
  effectiveOptions,
  kubeletFlag,
  mergeConfigFiles,
  parseFlags,
  withoutSecrets,
} from '../../../model/guest/k3s-options.js';

test('a later file replaces a list, unless its key ends in +', () => {
  expect(mergeConfigFiles([{ 'kubelet-arg': ['a'] }, { 'kubelet-arg+': 'b', 'tls-san+': ['c'] }])).toEqual({
    'kubelet-arg': ['a', 'b'],
    'tls-san': ['c'],
  });
  expect(mergeConfigFiles([{ 'kubelet-arg+': ['a'] }, { 'kubelet-arg': ['b'] }])).toEqual({ 'kubelet-arg': ['b'] });
});

test('reads a command line as systemd shows it', () => {
  const line =
    'server -d /data --cluster-init --kubelet-arg=a=1 --kubelet-arg b=2 --etcd-snapshot-schedule-cron 0 */6 * * *';
  expect(parseFlags(line.split(' '))).toEqual({
    'data-dir': '/data',
    'cluster-init': true,
    'kubelet-arg': ['a=1', 'b=2'],
    'etcd-snapshot-schedule-cron': '0 */6 * * *',
  });
});

test('an option that needs a value takes the next word, even one with a dash', () => {
  const line = 'server --kubelet-arg --max-pods=200 --kube-apiserver-arg -v=2 --token -hunter2 --cluster-init --debug';
  expect(parseFlags(line.split(' '))).toEqual({
    'kubelet-arg': ['--max-pods=200'],
    'kube-apiserver-arg': ['-v=2'],
    token: '-hunter2',
    'cluster-init': true,
    debug: true,
  });
});

test('flags beat files, files beat the environment, and lists are joined', () => {
  const options = effectiveOptions(
    { K3S_URL: 'https://env', K3S_NODE_NAME: 'env', K3S_DATA_DIR: '/env' },
    { 'node-name': 'file', 'data-dir': '/file', 'kubelet-arg': ['root-dir=/a'] },
    { 'data-dir': '/flag', 'kubelet-arg': ['--root-dir=/b'] },
  );
  expect(options).toMatchObject({ server: 'https://env', 'node-name': 'file', 'data-dir': '/flag' });
  expect(options['kubelet-arg']).toHaveLength(2);
  expect(kubeletFlag(options, 'root-dir')).toBe('/b');
});

test('hides secrets, but not the paths of files that hold them', () => {
  const secrets = [
    'token',
    'agent-token',
    'etcd-s3-secret-key',
    'etcd-s3-session-token',
    'datastore-endpoint',
    'vpn-auth',
  ];
  const shown = withoutSecrets({ ...Object.fromEntries(secrets.map((name) => [name, 'hunter2'])), 'token-file': '/t' });
  expect(JSON.stringify(shown)).not.toContain('hunter2');
  expect(shown['token-file']).toBe('/t');
});
