import { createRequire } from 'node:module';
import * as fc from 'fast-check';
import { Temporal } from 'temporal-polyfill';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  DAY_MS,
  findNextTransitionMs,
  fromFloatingMs,
  getOffsetMs,
  toInstant,
} from '../../../src/time/local-date-time.ts';
import {
  getExcludedRange,
  getNextOccurrence,
  iterateOccurrences,
  listNextOccurrences,
  prepareSchedule,
  type RecurringSchedule,
} from '../../../src/time/schedule.ts';

const NOW_MS = Date.parse('2027-06-09T12:00:00Z');
const HALF_HOUR_MS = 1_800_000;
const PROPERTY_OPTIONS = { seed: 1, numRuns: 300 };

const buildRecurrence = (overrides: Partial<RecurringSchedule>): RecurringSchedule => ({
  kind: 'repeat',
  start: '2008-01-01T09:00:00',
  zone: 'UTC',
  rule: 'FREQ=DAILY',
  excludedDates: [],
  ...overrides,
});

function spyOnHolidayLoads() {
  const spy = vi.spyOn(createRequire(import.meta.url)('date-holidays').prototype, 'getHolidays');
  onTestFinished(() => spy.mockRestore());
  return () => spy.mock.calls.map(([year]) => year);
}

/** A zone, and a whole half hour next to one of its transitions. */
const transitionArbitrary = fc
  .tuple(
    fc.constantFrom('Europe/Berlin', 'America/Sao_Paulo', 'America/St_Johns', 'Australia/Lord_Howe', 'Pacific/Apia'),
    fc.integer({ min: Date.UTC(2010, 0), max: Date.UTC(2018, 0) }),
  )
  .map(([zone, afterMs]) => ({
    zone,
    baseMs: Math.floor(findNextTransitionMs(afterMs, zone) / HALF_HOUR_MS) * HALF_HOUR_MS,
  }));
const offsetArbitrary = fc.integer({ min: -60, max: 60 }).map((count) => count * HALF_HOUR_MS);

test('a COUNT that cannot have been reached needs no past holidays', () => {
  const listLoadedYears = spyOnHolidayLoads();
  for (const region of ['AT-9', 'CA-NS', 'CH-ZH', 'US-OH']) {
    const schedule = buildRecurrence({ rule: 'FREQ=DAILY;COUNT=9000', workingDays: { mode: 'only', region } });
    expect(getNextOccurrence(schedule, NOW_MS)).toBe(Date.parse('2027-06-10T09:00:00Z'));
  }
  expect(listLoadedYears()).toEqual([2027, 2027, 2027, 2027]);
});

test('prepareSchedule loads one year of holidays per turn of the event loop, and leaves none to load', async () => {
  const listLoadedYears = spyOnHolidayLoads();
  const schedule = buildRecurrence({ rule: 'FREQ=DAILY;COUNT=6000', workingDays: { mode: 'only', region: 'CH-UR' } });
  const loadCounts = new Set<number>();
  let immediate = setImmediate(function recordLoadCount() {
    loadCounts.add(listLoadedYears().length);
    immediate = setImmediate(recordLoadCount);
  });
  await prepareSchedule(schedule, NOW_MS);
  clearImmediate(immediate);
  expect([...loadCounts]).toEqual(Array.from({ length: 22 }, (_, count) => count));
  expect(getNextOccurrence(schedule, NOW_MS)).toBe(Date.parse('2027-06-10T09:00:00Z'));
  expect(listLoadedYears()).toHaveLength(21);
});

test('excluded dates that are past or far ahead are not converted to instants', () => {
  const excludedDates = Array.from({ length: 400 }, (_, index) => fromFloatingMs(NOW_MS + (index - 200) * DAY_MS));
  const schedule = buildRecurrence({ zone: 'Europe/Berlin', rule: 'FREQ=MINUTELY;INTERVAL=5', excludedDates });
  const parse = vi.spyOn(Date, 'parse');
  onTestFinished(() => parse.mockRestore());
  expect(getNextOccurrence(schedule, NOW_MS)).toBe(NOW_MS + 300_000);
  expect(parse.mock.calls.length).toBeLessThan(5);
});

test('cached offsets agree with Temporal around transitions', async () => {
  const property = fc.property(transitionArbitrary, offsetArbitrary, ({ zone, baseMs }, offsetMs) => {
    const atMs = baseMs + offsetMs;
    const localDateTime = fromFloatingMs(atMs);
    expect(toInstant(localDateTime, zone)).toBe(
      Temporal.ZonedDateTime.from(`${localDateTime}[${zone}]`).epochMilliseconds,
    );
    expect(getOffsetMs(atMs, zone) * 1e6).toBe(
      Temporal.Instant.fromEpochMilliseconds(atMs).toZonedDateTimeISO(zone).offsetNanoseconds,
    );
  });
  await fc.assert(property, PROPERTY_OPTIONS);
});

test('the occurrences are those of the rule that are in no excluded range', async () => {
  const exclusionsArbitrary = fc.array(fc.tuple(offsetArbitrary, fc.constantFrom(19, 19, 19, 19, 10)));
  const property = fc.property(
    transitionArbitrary,
    offsetArbitrary,
    exclusionsArbitrary,
    ({ zone, baseMs }, offsetMs, exclusions) => {
      const schedule = buildRecurrence({ zone, rule: 'FREQ=MINUTELY;INTERVAL=30' });
      const excludedDates = exclusions.map(([ms, length]) => fromFloatingMs(baseMs + ms).slice(0, length));
      const ranges = excludedDates.map((excludedDate) => getExcludedRange(excludedDate, zone));
      const expected = iterateOccurrences(schedule, baseMs + offsetMs).filter(
        (atMs) => !ranges.some(([fromMs, toMs]) => fromMs <= atMs && atMs < toMs),
      );
      expect(listNextOccurrences({ ...schedule, excludedDates }, baseMs + offsetMs, 60)).toEqual([
        ...expected.take(60),
      ]);
    },
  );
  await fc.assert(property, PROPERTY_OPTIONS);
});

test('a rule with COUNT gives the first occurrences of the rule without it, whatever was computed before', async () => {
  const property = fc.property(
    fc.constantFrom('FREQ=DAILY', 'FREQ=DAILY;BYHOUR=8,12,18', 'FREQ=WEEKLY;BYDAY=FR,SA,SU', 'FREQ=DAILY;INTERVAL=3'),
    fc.constantFrom(undefined, ...(['only', 'next', 'previous'] as const).map((mode) => ({ mode, region: 'US' }))),
    fc.integer({ min: 1, max: 60 }),
    fc.array(fc.integer({ min: -10, max: 200 }), { minLength: 1, maxLength: 4 }),
    (rule, workingDays, count, dayOffsets) => {
      const schedule = buildRecurrence({ start: '2027-06-12T12:00:00', rule, workingDays });
      const instants = listNextOccurrences(schedule, 0, count);
      for (const afterMs of dayOffsets.map((days) => NOW_MS + days * DAY_MS)) {
        const actual = [...iterateOccurrences({ ...schedule, rule: `${rule};COUNT=${count}` }, afterMs)];
        expect(actual).toEqual(instants.filter((atMs) => atMs > afterMs));
      }
    },
  );
  await fc.assert(property, PROPERTY_OPTIONS);
});
