import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { fromFloatingMs, toLocalDateTime } from '../../../src/time/local-date-time.ts';
import { parseQuietHours, skipQuietHours } from '../../../src/time/quiet-hours.ts';

test.each([
  ['22:00-07:00', '22:00-07:00'],
  [' 22:00 – 7:00 ', '22:00-07:00'],
  ['10:30 PM to 12am', '22:30-00:00'],
  ['20:00-24:00', '20:00-00:00'],
])('parses "%s"', (text, hours) => {
  expect(parseQuietHours(text)).toBe(hours);
});

test.each(['', '22:00', '10-7', '25:00-07:00', '13pm-7am', '1:00-2:00-3:00'])('rejects "%s"', (text) => {
  expect(parseQuietHours(text)).toMatchObject({ code: 'bad_quiet_hours' });
});

test.each(['07:00-7am', '00:00-24:00'])('rejects the empty range "%s"', (text) => {
  expect(parseQuietHours(text)).toMatchObject({ code: 'empty_quiet_hours' });
});

test.each([
  ['just before the start', '22:00-07:00', '01-04T21:59-05:00', '01-04T21:59-05:00'],
  ['at the start', '22:00-07:00', '01-04T22:00-05:00', '01-05T07:00-05:00'],
  ['at the end', '22:00-07:00', '01-05T07:00-05:00', '01-05T07:00-05:00'],
  ['within one day', '12:00-13:00', '01-05T12:30-05:00', '01-05T13:00-05:00'],
  ['across a gap', '22:00-07:00', '03-13T23:00-05:00', '03-14T07:00-04:00'],
  ['across an overlap', '22:00-07:00', '11-06T23:00-04:00', '11-07T07:00-05:00'],
  ['an end inside a gap', '22:00-02:30', '03-13T23:00-05:00', '03-14T03:00-04:00'],
  ['the later hour of an overlap', '22:00-01:30', '11-07T01:10-05:00', '11-07T01:30-05:00'],
])('%s', (_, hours, at, expectedEnd) => {
  expect(skipQuietHours(Date.parse(`2027-${at}`), hours, 'America/New_York')).toBe(Date.parse(`2027-${expectedEnd}`));
});

test('agrees with a linear scan of local times around a transition', async () => {
  const quarterMs = 900_000;
  const timeArbitrary = fc.nat(95).map((quarters) => fromFloatingMs(quarters * quarterMs).slice(11, 16));
  const transitionArbitrary = fc.constantFrom(
    ['America/New_York', '03-13'],
    ['Europe/Berlin', '10-30'],
    ['Australia/Lord_Howe', '04-03'],
    ['America/Santiago', '09-04'],
  );
  const property = fc.property(
    timeArbitrary,
    timeArbitrary,
    transitionArbitrary,
    fc.nat(150),
    (start, end, [zone, date], quarters) => {
      fc.pre(start !== end);
      const isQuiet = (timeOfDay) =>
        start < end ? timeOfDay >= start && timeOfDay < end : timeOfDay >= start || timeOfDay < end;
      const atMs = Date.parse(`2027-${date}`) + quarters * quarterMs;
      let endMs = atMs;
      while (isQuiet(toLocalDateTime(endMs, zone).slice(11, 16))) endMs += quarterMs;
      expect(skipQuietHours(atMs, `${start}-${end}`, zone)).toBe(endMs);
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 400 });
});
