import { existsSync, readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { RRuleTemporal } from 'rrule-temporal';
import { Temporal } from 'temporal-polyfill';
import { describe, expect, it } from 'vitest';
import { isDomainError } from '../../../src/lib/errors.ts';
import { describeSchedule } from '../../../src/messages/describe-schedule.ts';
import { parseDateTime } from '../../../src/time/local-date-time.ts';
import { updateSchedule } from '../../../src/time/reschedule.ts';
import { resolveSchedule } from '../../../src/time/resolve-schedule.ts';
import {
  countOccurrencesBetween,
  getNextOccurrence,
  listNextOccurrences,
  scheduleSchema,
} from '../../../src/time/schedule.ts';
import { buildSchedule, createScheduleContext } from './schedule-builders.ts';

const RFC_EXAMPLES = new URL('../../../../shared/data/recurrence/rfc5545.jsonl', import.meta.url);

it.skipIf(!existsSync(RFC_EXAMPLES))('expands every example of RFC 5545', () => {
  const examples = readFileSync(RFC_EXAMPLES, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(examples).toHaveLength(42);
  for (const { name, dtstart, tzid, rrule, complete, instances } of examples) {
    const schedule = {
      kind: 'repeat',
      start: parseDateTime(dtstart).localDateTime,
      zone: tzid,
      rule: rrule,
      excludedDates: [],
    };
    expect(listNextOccurrences(schedule, 0, instances.length + (complete ? 1 : 0)), name).toEqual(
      instances.map(Date.parse),
    );
  }
});

it('yields the only occurrence of a one-time schedule, strictly after the given instant', () => {
  const schedule = { kind: 'once', atMs: 5000, zone: null };
  expect([getNextOccurrence(schedule, 4999), getNextOccurrence(schedule, 5000)]).toEqual([5000, null]);
  expect(countOccurrencesBetween(schedule, 0, 5000)).toEqual({ count: 1, lastMs: 5000 });
  expect(countOccurrencesBetween(schedule, 0, 4999)).toEqual({ count: 0, lastMs: null });
});

it.each([
  { kind: 'once', atMs: '5000', zone: null },
  { kind: 'repeat', start: '2027-01-03T09:00:00', zone: 'UTC', rule: 'FREQ=DAILY' },
  { kind: 'never' },
])('does not decode the malformed schedule %j', (value) => {
  expect(scheduleSchema.safeParse(value).success).toBe(false);
});

it.each([
  ['FREQ=MINUTELY;INTERVAL=5', 365 * 288],
  // A rule that follows local time loses the hour of the gap, and does not repeat the hour of the overlap.
  ['FREQ=MINUTELY;INTERVAL=5;BYTIME=00:00-23:55', 365 * 288 - 12],
])('counts a year of %s', (repeat, count) => {
  const { requestedAtMs } = createScheduleContext();
  expect(
    countOccurrencesBetween(buildSchedule({ repeat }), requestedAtMs, requestedAtMs + 365 * 86_400_000).count,
  ).toBe(count);
});

const createListArbitrary = (...values) => fc.subarray(values, { minLength: 1, maxLength: 2 }).map(String);
const createRareArbitrary = (arbitrary) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, arbitrary);
const ruleArbitrary = fc
  .record({
    FREQ: fc.constantFrom('MINUTELY', 'HOURLY', 'DAILY', 'WEEKLY', 'MONTHLY', 'YEARLY'),
    INTERVAL: fc.constantFrom(1, 1, 2, 3, 15, 45),
    BYDAY: createRareArbitrary(
      fc.oneof(createListArbitrary('MO', 'FR', 'SA', 'SU'), createListArbitrary('2SU', '-1SA', '5FR')),
    ),
    BYMONTH: createRareArbitrary(createListArbitrary(2, 3, 10)),
    BYMONTHDAY: createRareArbitrary(createListArbitrary(1, 14, 29, 31, -1)),
    BYHOUR: createRareArbitrary(createListArbitrary(0, 1, 2, 3, 23)),
    BYMINUTE: createRareArbitrary(createListArbitrary(0, 30, 45)),
    BYSETPOS: createRareArbitrary(createRareArbitrary(createListArbitrary(1, -1))),
    COUNT: createRareArbitrary(fc.integer({ min: 1, max: 30 })),
    UNTIL: createRareArbitrary(fc.constant('20280101')),
  })
  .map((parts) =>
    Object.entries(parts)
      .flatMap(([name, value]) => (value ? `${name}=${value}` : []))
      .join(';'),
  );
// These zones have transitions at midnight, just before midnight, and of 30 minutes.
const zoneArbitrary = fc.constantFrom('America/New_York', 'America/Santiago', 'America/Nuuk', 'Australia/Lord_Howe');
const dayArbitrary = fc.constantFrom('01-30', '03-13', '03-27', '04-03', '09-04', '10-02', '10-30', '11-06');
const contextArbitrary = fc
  .tuple(dayArbitrary, zoneArbitrary)
  .map(([day, zone]) => createScheduleContext(`2027-${day}T18:17:00.500Z`, zone));

async function checkRecurringSchedules(check) {
  const property = fc.property(ruleArbitrary, contextArbitrary, fc.nat(19), (repeat, context, index) => {
    const schedule = resolveSchedule({ repeat }, context);
    fc.pre(!isDomainError(schedule));
    const times = listNextOccurrences(schedule, context.requestedAtMs, 20);
    check({ schedule, context, times, index: index % times.length });
  });
  await fc.assert(property, { numRuns: 150 });
}

describe('any valid recurring schedule', () => {
  it('has increasing occurrences after the request, in whole seconds and at least 5 minutes apart', async () => {
    await checkRecurringSchedules(({ schedule, context, times }) => {
      expect(getNextOccurrence(schedule, 0)).toBeGreaterThan(context.requestedAtMs);
      expect(times.filter((atMs, position) => atMs % 1000 !== 0 || atMs - times[position - 1] < 300_000)).toEqual([]);
    });
  });

  it('has the same occurrences from any starting point after it is stored and decoded', async () => {
    await checkRecurringSchedules(({ schedule, context, times, index }) => {
      const stored = scheduleSchema.parse(JSON.parse(JSON.stringify(schedule)));
      expect(stored).toEqual(schedule);
      expect(getNextOccurrence(stored, times[index] - 1)).toBe(times[index]);
      expect(listNextOccurrences(stored, times[index], times.length - index - 1)).toEqual(times.slice(index + 1));
      expect(countOccurrencesBetween(stored, context.requestedAtMs, times[index])).toEqual({
        count: index + 1,
        lastMs: times[index],
      });
    });
  });

  it('omits exactly the excluded occurrence', async () => {
    await checkRecurringSchedules(({ schedule, context, times, index }) => {
      fc.pre(times.length > 1 && schedule.rule.includes('BY'));
      const updated = updateSchedule(schedule, { skip: [new Date(times[index]).toISOString()] }, context);
      expect(listNextOccurrences(updated, context.requestedAtMs, times.length - 1)).toEqual(times.toSpliced(index, 1));
    });
  });

  it('matches the whole rule expanded in floating time and resolved by Temporal', async () => {
    await checkRecurringSchedules(({ schedule: { start, rule, zone }, times }) => {
      fc.pre(!/MINUTELY|HOURLY|SKIP/.test(rule));
      const rruleString = `DTSTART:${start.replace(/[-:]/g, '')}Z\nRRULE:${rule.replace(/UNTIL=\w+/, '$&Z')}`;
      const floatingTimes = new RRuleTemporal({ rruleString, maxIterations: 1e6 }).all((_, position) => position < 8);
      const instants = floatingTimes.map(
        (floatingTime) =>
          Temporal.PlainDateTime.from(floatingTime.toPlainDateTime().toString()).toZonedDateTime(zone)
            .epochMilliseconds,
      );
      const expected = [...new Set(instants)].sort((left, right) => left - right);
      const takeFirstBefore2100 = (list) => list.slice(0, 4).filter((atMs) => atMs < Date.UTC(2100, 0));
      expect(takeFirstBefore2100(times)).toEqual(takeFirstBefore2100(expected));
    });
  });

  it('can be described and updated without throwing', async () => {
    await checkRecurringSchedules(({ schedule, context }) => {
      expect(describeSchedule('en', schedule)).toMatch(/^(every|on|at) (?!.*(undefined|NaN| {2}| ,))/);
      for (const update of [{ at: '2027-12-01T16:00' }, { in: 'PT1H' }, { repeat: 'FREQ=WEEKLY' }, { repeat: '' }]) {
        const updated = updateSchedule(schedule, update, context);
        if (!isDomainError(updated)) expect(getNextOccurrence(updated, context.requestedAtMs)).not.toBeNull();
      }
    });
  });
});
