import { expect, test } from 'vitest';
import { type FormValues, getErrorField, resolveQuickTime } from '../../../src/interactions/form-values.ts';
import { createDomainError } from '../../../src/lib/errors.ts';
import type { CatalogError } from '../../../src/messages/catalog.ts';
import { toUser } from '../../../src/users/user.ts';

test.each([
  // The UTC date is a day ahead of the user's in the first two cases.
  ['2027-01-07T02:00:00Z', '2027-01-07', '2027-01-11'],
  ['2027-01-11T02:00:00Z', '2027-01-11', '2027-01-11'],
  ['2027-01-11T15:00:00Z', '2027-01-12', '2027-01-18'],
])('at %s in New York, tomorrow is %s and next week starts on %s', (now, tomorrow, nextMonday) => {
  const nowMs = Date.parse(now);
  const user = toUser('slack:U1', undefined, 'America/New_York');
  const inputs = [0, 1, 2, 3, 99].map((optionIndex) =>
    resolveQuickTime({ verb: 'snooze', optionIndex }, { user, location: null, requestedAtMs: nowMs, nowMs }),
  );
  expect(inputs).toEqual([{ in: 'PT20M' }, { in: 'PT1H' }, { at: tomorrow }, { at: nextMonday }, {}]);
});

const zoneUnknown = createDomainError('zone_unknown');
const unparseableTime = createDomainError('field_time_unparseable');

test.each<[CatalogError, FormValues, string]>([
  [zoneUnknown, { when: 'Friday' }, 'zone'],
  [createDomainError('field_agenda_invalid', { cause: zoneUnknown }), { defaultTime: '09:00' }, 'agenda'],
  [createDomainError('empty_quiet_hours'), { defaultTime: '09:00' }, 'quietHours'],
  [unparseableTime, { text: 'stretch', when: 'x' }, 'when'],
  [unparseableTime, { text: 'stretch', time: 'x' }, 'time'],
  [unparseableTime, { zone: 'Berlin' }, 'zone'],
])('the error %j of the form %j is shown under %s', (error, values, expectedField) => {
  expect(getErrorField(error, values)).toBe(expectedField);
});
