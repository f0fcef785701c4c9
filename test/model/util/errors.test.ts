import { expect, test } from 'vitest';
import { withoutAdvice, withoutNothingChanged } from '../../../model/util/errors.js';

test.each([
  ['It is locked. Nothing was changed. Run this again.', 'It is locked. Run this again.', 'It is locked.'],
  ['It is locked, so nothing was changed. Run this again.', 'It is locked. Run this again.', 'It is locked.'],
])(
  '"%s" can be passed on without its claim that nothing was changed, or without its advice',
  (message, passedOn, cause) => {
    expect([withoutNothingChanged(message), withoutAdvice(message)]).toEqual([passedOn, cause]);
  },
);
