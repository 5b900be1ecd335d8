import { tzOffset } from '@date-fns/tz/tzOffset';
import * as fc from 'fast-check';
import { Temporal } from 'temporal-polyfill';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { formatError } from '../../../src/messages/format.ts';
import {
  DAY_MS,
  formatTimeOfDay,
  fromFloatingMs,
  HOUR_MS,
  isTimeOfDay,
  listOffsetTransitions,
  parseDateTime,
  parseTimeOfDay,
  toFloatingMs,
  toInstant,
  toLocalDateTime,
} from '../../../src/time/local-date-time.ts';
import { HOST_ZONES } from './schedule-builders.ts';

const ZONES = Intl.supportedValuesOf('timeZone');

/** Reads the offset from `Intl`, so that the expected values do not come from Temporal. */
const getIntlOffsetMs = (atMs, zone) => Math.round(tzOffset(zone, new Date(atMs)) * 60) * 1000;

/** Uses the offset of the previous day, unless only that of the next day produces `localDateTime`. */
function computeExpectedInstant(localDateTime, zone) {
  const floatingMs = toFloatingMs(localDateTime);
  const candidates = [-DAY_MS, DAY_MS].map((shiftMs) => floatingMs - getIntlOffsetMs(floatingMs + shiftMs, zone));
  return candidates.find((atMs) => atMs + getIntlOffsetMs(atMs, zone) === floatingMs) ?? candidates[0];
}

/** Lists local times before, inside and after each offset transition of `year`. */
function listTransitionCases(zone, year) {
  const cases = [];
  let transition = Temporal.PlainDate.from({ year, month: 1, day: 1 })
    .toZonedDateTime(zone)
    .getTimeZoneTransition('next');
  for (; transition?.year === year; transition = transition.getTimeZoneTransition('next')) {
    for (const seconds of [-86_400, -7200, -3601, -3600, -1800, -1, 0, 1799, 1800, 3599, 3600, 7200, 86_400]) {
      const localDateTime = transition.toPlainDateTime().add({ seconds }).toString();
      cases.push({ localDateTime, zone, atMs: computeExpectedInstant(localDateTime, zone) });
    }
  }
  return cases;
}

const transitionCases = [
  ...ZONES.flatMap((zone) => listTransitionCases(zone, 2027)),
  // Samoa skipped a whole day.
  ...listTransitionCases('Pacific/Apia', 2011),
];

afterEach(() => vi.unstubAllEnvs());

describe.each(HOST_ZONES)('on a host in %s', (hostZone) => {
  it('agrees with Intl around the transitions of every zone', () => {
    vi.stubEnv('TZ', hostZone);
    expect(new Intl.DateTimeFormat().resolvedOptions().timeZone).toBe(hostZone);
    expect(transitionCases.length).toBeGreaterThan(2000);
    expect(transitionCases.filter(({ localDateTime, zone, atMs }) => toInstant(localDateTime, zone) !== atMs)).toEqual(
      [],
    );
  });

  it('agrees with Intl in both directions at any instant', async () => {
    vi.stubEnv('TZ', hostZone);
    const seconds = fc.integer({ min: Date.UTC(2020, 0) / 1000, max: Date.UTC(2040, 0) / 1000 });
    const property = fc.property(fc.constantFrom(...ZONES), seconds, (zone, second) => {
      const localDateTime = fromFloatingMs(second * 1000 + getIntlOffsetMs(second * 1000, zone));
      expect(toLocalDateTime(second * 1000, zone)).toBe(localDateTime);
      expect(toInstant(localDateTime, zone)).toBe(computeExpectedInstant(localDateTime, zone));
    });
    await fc.assert(property, { numRuns: 500 });
  });
});

it('lists the offset transitions in a range that includes its end', () => {
  const [springMs, autumnMs] = [Date.parse('2027-03-14T07:00Z'), Date.parse('2027-11-07T06:00Z')];
  expect(listOffsetTransitions('America/New_York', Date.UTC(2027, 0), autumnMs)).toEqual([
    { atMs: springMs, fromMs: -5 * HOUR_MS, toMs: -4 * HOUR_MS },
    { atMs: autumnMs, fromMs: -4 * HOUR_MS, toMs: -5 * HOUR_MS },
  ]);
  expect(listOffsetTransitions('Asia/Tokyo', springMs, autumnMs)).toEqual([]);
});

it('throws a RangeError for an unknown zone', () => {
  expect(() => toInstant('2027-01-07T09:00:00', 'Mars/Olympus')).toThrow(RangeError);
  expect(() => toLocalDateTime(0, 'Mars/Olympus')).toThrow(RangeError);
});

describe('times of day', () => {
  it.each([
    ['00:00', '00:00', true],
    ['23:59', '23:59', true],
    ['8:30', '08:30', false],
    ['0830', '08:30', false],
  ])('parses %s as %s', (text, expected, isStrict) => {
    expect(formatTimeOfDay(parseTimeOfDay(text))).toBe(expected);
    expect(isTimeOfDay(text)).toBe(isStrict);
  });

  it.each(['', '8', '24:00', '08:60', '08:30:00', '8:30am'])('rejects "%s"', (text) => {
    expect(parseTimeOfDay(text)).toBeNaN();
    expect(isTimeOfDay(text)).toBe(false);
  });
});

describe('parseDateTime', () => {
  it.each([
    ['2027-01-07', '2027-01-07T00:00:00', true, null],
    ['2027-01-07T09:00', '2027-01-07T09:00:00', false, null],
    [' 2027-01-07 9:05:30.999 ', '2027-01-07T09:05:30', false, null],
    ['2027-01-07t09:00:00z', '2027-01-07T09:00:00', false, 0],
    ['2027-01-07T09:00-05:00', '2027-01-07T09:00:00', false, -300],
    ['2027-01-07 09:00:00 +0530', '2027-01-07T09:00:00', false, 330],
    ['20270107T090000Z', '2027-01-07T09:00:00', false, 0],
    ['2027-12-31T24:00', '2028-01-01T00:00:00', false, null],
    ['2028-02-29', '2028-02-29T00:00:00', true, null],
  ])('parses %s', (text, localDateTime, isDateOnly, offsetMinutes) => {
    expect(parseDateTime(text)).toEqual({ localDateTime, isDateOnly, offsetMinutes });
  });

  it.each(['2027-02-30', '2027-02-29T09:00', '2027-13-01', '2027-04-31'])('rejects the nonexistent date %s', (text) => {
    expect(parseDateTime(text)).toEqual({ code: 'nonexistent_date', parameters: { date: text.slice(0, 10) } });
  });

  it.each(['25:00', '09:60'])('rejects the nonexistent time %s', (time) => {
    expect(parseDateTime(`2027-01-07T${time}`)).toEqual({
      code: 'nonexistent_time',
      parameters: { time: `${time}:00` },
    });
  });

  it.each(['', 'tomorrow', '09:00', '7/1/2027', '2027-01-07T09:00 PM', '2027-01-07T09:00+25:00'])(
    'rejects "%s" with an example',
    (text) => expect(formatError('en', parseDateTime(text))).toContain('2027-01-07T09:00'),
  );
});
