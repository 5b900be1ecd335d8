import * as fc from 'fast-check';
import { Temporal } from 'temporal-polyfill';
import { describe, expect, it } from 'vitest';
import { addDuration, isExactDuration, parseDuration } from '../../../src/time/duration.ts';
import { formatIsoInstant } from '../../../src/time/format.ts';
import { HOST_ZONES } from './schedule-builders.ts';

describe('parseDuration', () => {
  it.each([
    ['PT1H30M', { hours: 1, minutes: 30 }, true],
    ['pt1,5h', { hours: 1.5 }, true],
    ['P2H', { hours: 2 }, true],
    ['P0DT45S', { seconds: 45 }, true],
    ['P1M', { months: 1 }, false],
    ['-P1W2D', { weeks: -1, days: -2 }, false],
  ])('parses %s', (iso, duration, isExact) => {
    expect(parseDuration(iso)).toEqual(duration);
    expect(isExactDuration(duration)).toBe(isExact);
  });

  it.each(['', 'P', 'PT', '20m', 'PT1D'])('rejects "%s"', (iso) => {
    expect(parseDuration(iso)).toMatchObject({ code: 'bad_duration' });
  });

  it('rejects a fractional month', () => {
    expect(parseDuration('P1.5M')).toMatchObject({ code: 'fractional_month' });
  });
});

describe('addDuration', () => {
  it.each([
    ['2027-03-13T09:00-05:00', { days: 1 }, '2027-03-14T09:00:00-04:00'],
    ['2027-03-13T09:00-05:00', { hours: 24 }, '2027-03-14T10:00:00-04:00'],
    ['2027-03-13T02:30-05:00', { days: 1 }, '2027-03-14T03:30:00-04:00'],
    ['2027-11-07T01:30-05:00', { minutes: 10 }, '2027-11-07T01:40:00-05:00'],
    ['2027-01-31T09:00-05:00', { months: 1 }, '2027-02-28T09:00:00-05:00'],
    ['2028-02-29T09:00-05:00', { years: -1 }, '2027-02-28T09:00:00-05:00'],
    ['2027-01-01T09:00-05:00', { days: 1.5 }, '2027-01-02T21:00:00-05:00'],
  ])('%s plus %o is %s', (start, duration, expected) => {
    expect(formatIsoInstant(addDuration(Date.parse(start), duration, 'America/New_York'), 'America/New_York')).toBe(
      expected,
    );
  });

  it.each([{ years: 9000 }, { days: -1e12 }, { seconds: 1e300 }, { months: 0.5 }])('returns NaN for %o', (duration) => {
    expect(addDuration(Date.UTC(2027, 0), duration, 'Europe/Berlin')).toBeNaN();
  });

  it('adds amounts of different signs, months first', () => {
    expect(addDuration(Date.UTC(2027, 0, 31), { months: 1, days: -1, hours: 2 }, 'UTC')).toBe(Date.UTC(2027, 1, 27, 2));
  });

  it('equals ZonedDateTime.add for whole amounts of one sign', async () => {
    const instants = fc.integer({ min: Date.UTC(2026, 0), max: Date.UTC(2030, 0) });
    const amounts = fc.record({
      years: fc.nat(2),
      months: fc.nat(14),
      weeks: fc.nat(3),
      days: fc.nat(40),
      hours: fc.nat(50),
    });
    const property = fc.property(
      instants,
      amounts,
      fc.constantFrom(1, -1),
      fc.constantFrom(...HOST_ZONES),
      (atMs, magnitudes, sign, zone) => {
        const duration = Object.fromEntries(
          Object.entries(magnitudes).map(([unit, magnitude]) => [unit, magnitude * sign]),
        );
        const expected = Temporal.Instant.fromEpochMilliseconds(atMs).toZonedDateTimeISO(zone).add(duration);
        expect(addDuration(atMs, duration, zone)).toBe(expected.epochMilliseconds);
      },
    );
    await fc.assert(property, { numRuns: 500 });
  });
});
