import { expect, test } from 'vitest';
import { markerOf } from '../../../model/stored/marker.js';
import { MARKER_V1 } from '../../support/fleet.js';
import { node } from '../../support/kube-objects.js';

const marked = (text: string) => node('a', { metadata: { annotations: { 'k3s-rescale/in-progress': text } } });

test('a version 1 marker opens whole', () => {
  expect(markerOf(marked(MARKER_V1))).toEqual(JSON.parse(MARKER_V1));
});

test.each(['{"version":2}', 'half', ''])('the marker %j stops the run, and is not taken for none', (text) => {
  expect(() => markerOf(marked(text))).toThrow('cannot read');
});
