import { expect, test } from 'vitest';
import { othersDown, othersMarked } from '../../../runbooks/fleet/others-out.js';
import { fleetOf, managed, marker } from '../../support/fleet.js';
import { hetznerServer } from '../../support/hetzner-objects.js';
import { node, verdicts, view } from '../../support/kube-objects.js';

const DOWN = { conditions: { Ready: 'Unknown' } };

test('a managed node that is down or missing is refused, unless it is the one in hand', () => {
  const [a, b] = [managed('a'), managed('b', { node: node('b', { ...DOWN, spec: { unschedulable: true } }) })];
  const remedies = ['Bring b back first.', 'Bring c back first.'];
  const refusals = remedies.map((remedy) => ({ rule: 'node-not-ready', severity: 'refusal', remedy }));
  expect(othersDown(fleetOf(a, b, managed('c', { node: undefined })), [])).toMatchObject(refusals);
  expect(othersDown({ ...fleetOf(a, b), missingNodes: [hetznerServer(3, 'c')] }, [])).toMatchObject(refusals);
  expect(othersDown(fleetOf(a, b), [b])).toEqual([]);
});

test('a Node of another project may be down', () => {
  const fleet = { ...fleetOf(managed('a')), view: view({ nodes: [node('a'), node('stray', DOWN)] }) };
  expect(othersDown(fleet, [])).toEqual([]);
});

test('a server that is off is refused while its Node still says Ready', () => {
  const fleet = fleetOf(managed('a', { server: { status: 'off' } }));
  expect(verdicts(othersDown(fleet, []))).toEqual(['refusal server-not-running']);
  expect(othersDown(fleet, [])[0]?.remedy).toContain('k3s-rescale abort a');
});

test('with two nodes marked, only abort is advised, since each finish would be refused', () => {
  const marked = ['a', 'b'].map((nodeName) => ({ nodeName, marker: marker({ command: 'apply' }) }));
  const remedyWith = (count: number) =>
    othersMarked({ ...fleetOf(), marked: marked.slice(0, count) }, ['b'])[0]?.remedy;
  expect(remedyWith(1)).toContain('Run "k3s-rescale apply" or "k3s-rescale abort a" first');
  expect(remedyWith(2)).toContain('Run "k3s-rescale abort a" first');
});
