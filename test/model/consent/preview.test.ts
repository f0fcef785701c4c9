import { expect, test } from 'vitest';
import { describeConcern, refusal } from '../../../model/consent/concern.js';
import { forPreview, withoutPrematureEdits, wouldRefuse } from '../../../model/consent/preview.js';

const DOWNTIME = refusal('api-downtime', 'The API stops.', 'Three control planes would avoid it.', 'api-downtime');
const IMPOSSIBLE = refusal('architecture', 'cx23 is x86.', 'Use "k3s-rescale replace --accept delete-server".');
const EDIT = refusal('edit-by-hand', 'It is set in your files.', 'Add --write. Or write this:\n\ntype = "cx23"');

test('a risk that is not accepted yet does not fail a preview, and keeps its flag', () => {
  expect(forPreview(DOWNTIME)).toMatchObject({ severity: 'warning', needsConsent: true });
  expect(describeConcern(forPreview(DOWNTIME))).toContain('To go ahead, add --accept api-downtime.');
});

test('the verdict names the flag beside another refusal too', () => {
  expect(wouldRefuse('apply', [IMPOSSIBLE])).toBe('apply would refuse.');
  expect(wouldRefuse('apply', [IMPOSSIBLE, DOWNTIME, DOWNTIME].map(forPreview))).toBe(
    'apply would refuse. It also needs --accept api-downtime.',
  );
});

test("another command's flag in the remedy does not hide the concern's own", () => {
  expect(describeConcern({ ...IMPOSSIBLE, risk: 'downsize' })).toContain('add --accept downsize.');
});

test('an edit is offered only for a change that can go ahead', () => {
  expect(withoutPrematureEdits([DOWNTIME, EDIT])).toEqual([DOWNTIME, EDIT]);
  expect(withoutPrematureEdits([IMPOSSIBLE, EDIT]).map(({ remedy }) => remedy)).toEqual([
    IMPOSSIBLE.remedy,
    'Do not edit your Terraform files yet: this change is refused for another reason.',
  ]);
});
