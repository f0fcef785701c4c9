import { expect, test } from 'vitest';
import { parseCluster } from '../../../model/cluster/config.js';
import { clusterYaml, workers } from '../../support/cluster-yaml.js';

const pool = (settings: object, top?: object) => clusterYaml({ 'worker-nbg1': workers(settings) }, top);
const controlPlanes = (settings: object) => ({ role: 'control-plane', serverType: 'cax11', ...settings });
const named = (count: number) => Object.fromEntries([...'abcdefghijk'].slice(0, count).map((key) => [key, {}]));

test.each([
  [pool({}), 'pools.worker-nbg1: needs count or nodes.'],
  [pool({ count: 1, nodes: {} }), 'has both count and nodes'],
  [pool({ count: -1 }), 'count: must be at least 0, not -1.'],
  [pool({ count: 1.5 }), 'count: must be a whole number, not 1.5.'],
  [pool({ count: 1e9 }), 'count: must be at most 245'],
  [pool({ count: 1, serverType: 'CAX21' }), 'must be in lower case, "cax21"'],
  [pool({ count: 1, serverType: 'cax-21' }), 'is not a server type. Did you mean "cax21"?'],
  [pool({ count: 1, serverType: 'cxa21' }), 'is not a server type.'],
  [pool({ count: 1, keep_disk: true }), 'keep_disk: unknown key. Did you mean "keepDisk"?'],
  [pool({ count: 1, location: 'ash' }), 'ash is outside eu-central'],
  [pool({ count: 1, labels: { team: '${var.k3s_token}' } }), 'labels.team: must be at most 63 letters'],
  [pool({ nodes: { a_b: {} } }), 'nodes.a_b: must be lower-case letters'],
  [pool({ nodes: { 0: { privateIp: '10.1.0.5' } } }), 'must be from 10.0.0.2 to 10.0.255.254'],
  [pool({ nodes: { 0: { name: 'prod-control-plane-0' } } }), 'has the name prod-control-plane-0, as control-plane/0'],
  [pool({ count: 1, ipBlock: 248 }), /private address 10.0.248.10, as control-plane\/0 does.*ipBlock/],
  [pool({ nodes: named(11) }), 'share a placement group, which holds 10'],
  [pool({ nodes: { ['k'.repeat(50)]: {} } }), 'is over 63 characters'],
  [pool({ nodes: { 0: { adoptedId: 7 }, 1: { adoptedId: 7 } } }), 'A server can be adopted only once.'],
  [pool({ nodes: { 0: { adoptedId: 7 } } }), 'control-plane/0 would start a second cluster'],
  [clusterYaml({}, { network: { id: 4 } }), 'needs a privateIp that is free in the existing network'],
  [clusterYaml({}, { network: { ipRange: '10.42.0.0/16' } }), 'k3s uses 10.42 and 10.43'],
  [clusterYaml({}, { location: 'nbg' }), 'Did you mean "nbg1"? Allowed: fsn1, nbg1, hel1, ash, hil, sin.'],
  [clusterYaml({}, { version: 2 }), 'version: cannot be 2. Allowed: 1.'],
  [clusterYaml({}, { firewall: { sshFrom: ['203.0.113.7'] } }), 'such as 203.0.113.7/32'],
  [clusterYaml({}, { backend: { s3: { secret_key: 'x' } } }), 'backend.s3.secret_key: is a secret'],
  [clusterYaml({}, { sshPublicKey: '-----BEGIN OPENSSH PRIVATE KEY-----' }), 'the one line of a .pub file'],
  [clusterYaml({ 'control-plane': controlPlanes({ count: 0 }) }), 'has no node with the role control-plane'],
  [clusterYaml({ 'control-plane': controlPlanes({ nodes: { 1: {} } }) }), 'bootstrapNode: is missing.'],
  [clusterYaml({ more: controlPlanes({ count: 2 }) }), 'Allowed: control-plane/0, more/0, more/1.'],
  [clusterYaml({}, { bootstrapNode: 'worker-nbg1/0' }), 'bootstrapNode: is not a control plane.'],
])('mistake %# is named', (text, message) => expect(() => parseCluster(text)).toThrow(message));

test.each([
  ['a type newer than the catalog', pool({ count: 1, serverType: 'cax51' })],
  ['ten named keys', pool({ nodes: named(10) })],
  ['the largest count', pool({ count: 245 })],
  ['a key with nothing after it', pool({ nodes: { 0: null } })],
])('%s is valid', (_, text) => expect(parseCluster(text).name).toBe('prod'));
