import { afterEach, describe, expect, it, vi } from 'vitest';
import { formatError } from '../../../src/messages/format.ts';
import { resolveSchedule } from '../../../src/time/resolve-schedule.ts';
import { getNextOccurrence } from '../../../src/time/schedule.ts';
import { buildSchedule, createScheduleContext, HOST_ZONES, listLocalTimes, listUtcTimes } from './schedule-builders.ts';

const WEEKDAYS = 'BYDAY=MO,TU,WE,TH,FR';

afterEach(() => vi.unstubAllEnvs());

describe.each(HOST_ZONES)('on a host in %s', (hostZone) => {
  it.each([
    [
      { at: '2027-01-04T17:00' },
      createScheduleContext('2027-01-04T18:00Z', 'America/Los_Angeles'),
      ['2027-01-05T01:00Z'],
    ],
    [{ at: '2027-01-09' }, createScheduleContext('2027-01-08T20:00Z', 'America/Chicago'), ['2027-01-09T15:00Z']],
    [{ in: 'PT30M' }, createScheduleContext('2027-01-05T10:18Z', null), ['2027-01-05T10:48Z']],
    [{ in: 'P60D' }, createScheduleContext('2027-02-01T14:00Z'), ['2027-04-02T13:00Z']],
    [{ at: '2027-04-01T09:00' }, createScheduleContext('2027-03-01T12:00Z'), ['2027-04-01T13:00Z']],
    [{ at: '2027-04-01T09:00+02:00' }, createScheduleContext(undefined, null), ['2027-04-01T07:00Z']],
    [
      { repeat: 'FREQ=DAILY;BYHOUR=8' },
      createScheduleContext('2027-10-30T05:00Z', 'Europe/Berlin'),
      ['2027-10-30T06:00Z', '2027-10-31T07:00Z'],
    ],
    [
      { at: '2027-11-07T01:30', repeat: 'FREQ=DAILY' },
      createScheduleContext(),
      ['2027-11-07T05:30Z', '2027-11-08T06:30Z'],
    ],
    [
      { at: '2027-03-14T02:30', repeat: 'FREQ=DAILY' },
      createScheduleContext(),
      ['2027-03-14T07:30Z', '2027-03-15T06:30Z'],
    ],
    [
      { at: '2027-02-12', repeat: 'FREQ=MONTHLY' },
      createScheduleContext(),
      ['2027-02-12T14:00Z', '2027-03-12T14:00Z', '2027-04-12T13:00Z'],
    ],
    [
      { at: '2027-11-07T01:00', repeat: 'FREQ=HOURLY' },
      createScheduleContext(),
      ['2027-11-07T05:00Z', '2027-11-07T06:00Z', '2027-11-07T07:00Z'],
    ],
    [
      { at: '2027-11-07T01:00', repeat: 'FREQ=HOURLY;BYDAY=SU' },
      createScheduleContext(),
      ['2027-11-07T05:00Z', '2027-11-07T07:00Z'],
    ],
    [
      { at: '2027-03-14', repeat: 'FREQ=DAILY;BYTIME=02:30,03:00,03:30' },
      createScheduleContext(),
      ['2027-03-14T07:00Z', '2027-03-14T07:30Z', '2027-03-15T06:30Z'],
    ],
    [
      { repeat: 'FREQ=MINUTELY;INTERVAL=25' },
      createScheduleContext('2027-11-07T06:10Z'),
      ['2027-11-07T06:35Z', '2027-11-07T07:00Z'],
    ],
    [
      { repeat: 'FREQ=MINUTELY;INTERVAL=30' },
      createScheduleContext(undefined, null),
      ['2027-01-02T15:47Z', '2027-01-02T16:17Z'],
    ],
  ])('%o resolves to the expected instants', (input, context, expected) => {
    vi.stubEnv('TZ', hostZone);
    expect(listUtcTimes(buildSchedule(input, context), expected.length, context)).toEqual(expected);
  });
});

describe('a one-time schedule', () => {
  it('counts from the request, rounds up to a second, and is accepted when processed late', () => {
    const context = { ...createScheduleContext('2027-01-05T10:00:00.200Z'), nowMs: Date.parse('2027-01-05T12:00Z') };
    expect(buildSchedule({ in: 'PT1M' }, context).atMs).toBe(Date.parse('2027-01-05T10:01:01Z'));
    expect(buildSchedule({ at: '2027-01-05T06:00' }, context).atMs).toBe(Date.parse('2027-01-05T11:00Z'));
  });

  it.each([
    [{ at: '2024-05-01T09:00' }, 'in_the_past'],
    [{ at: '2027-01-02' }, 'in_the_past'],
    [{ at: '0001-01-01' }, 'in_the_past'],
    [{ in: '-PT5M' }, 'in_the_past'],
    [{ at: '2027-02-30T09:00' }, 'bad_start'],
  ])('rejects %o and reports the current time', (input, code) => {
    const result = resolveSchedule(input, { ...createScheduleContext(), nowMs: Date.parse('2027-01-02T16:00Z') });
    expect(result.code).toBe(code);
    expect(formatError('en', result)).toContain('Sat 2 Jan 2027, 11:00 AM EST');
  });

  it.each([
    [{}, 'schedule_missing'],
    [{ at: '2027-05-01', in: 'PT1H' }, 'at_and_in'],
    [{ in: 'P99999Y' }, 'too_far'],
    [{ at: '2027-05-01', skip: ['2027-05-01'] }, 'skip_without_recurrence'],
  ])('rejects %o', (input, code) => expect(resolveSchedule(input, createScheduleContext())).toMatchObject({ code }));
});

it.each([
  { at: '2027-05-01T09:00' },
  { in: 'P1D' },
  { repeat: 'FREQ=DAILY' },
  { at: '2027-05-01T09:00Z', repeat: 'FREQ=DAILY' },
  { repeat: 'FREQ=HOURLY;UNTIL=20270601' },
  { repeat: 'FREQ=HOURLY', skip: ['2027-01-03'] },
])('requires a zone for %o', (input) => {
  expect(resolveSchedule(input, createScheduleContext(undefined, null))).toMatchObject({ code: 'zone_unknown' });
});

describe('a recurring schedule requested on Saturday 2 January at 10:17', () => {
  it.each([
    ['FREQ=DAILY', undefined, ['01-03 09:00', '01-04 09:00']],
    ['FREQ=DAILY;INTERVAL=2', undefined, ['01-03 09:00', '01-05 09:00']],
    ['FREQ=DAILY;BYHOUR=8,13,20', undefined, ['01-02 13:00', '01-02 20:00', '01-03 08:00']],
    ['FREQ=DAILY;BYHOUR=8', '2027-01-02T10:17', ['01-03 08:00']],
    ['FREQ=DAILY;BYHOUR=8', '2027-02-01', ['02-01 08:00']],
    ['FREQ=WEEKLY', undefined, ['01-09 09:00', '01-16 09:00']],
    ['rrule:freq=weekly; interval=2; byday=fr;', undefined, ['01-08 09:00', '01-22 09:00']],
    ['FREQ=WEEKLY;INTERVAL=2;BYDAY=FR', '2027-01-02T16:00', ['01-08 16:00', '01-22 16:00']],
    ['FREQ=WEEKLY;INTERVAL=2;BYDAY=FR', '2027-01-01T16:00', ['01-15 16:00', '01-29 16:00']],
    ['FREQ=MONTHLY;INTERVAL=3', undefined, ['04-02 09:00', '07-02 09:00']],
    ['FREQ=MONTHLY;INTERVAL=3;BYMONTHDAY=1', undefined, ['02-01 09:00', '05-01 09:00']],
    [`FREQ=MONTHLY;${WEEKDAYS};BYSETPOS=-1`, undefined, ['01-29 09:00', '02-26 09:00']],
    ['FREQ=MONTHLY', '2027-01-31', ['01-31 09:00', '02-28 09:00', '03-31 09:00', '04-30 09:00']],
    ['FREQ=MONTHLY', '2026-12-30', ['01-30 09:00', '02-28 09:00', '03-30 09:00']],
    ['FREQ=MONTHLY;BYMONTHDAY=31', '2027-02-01', ['02-28 09:00', '03-31 09:00']],
    ['FREQ=MONTHLY;BYMONTHDAY=15,30,31', '2027-02-01', ['02-15 09:00', '02-28 09:00', '03-15 09:00']],
    ['FREQ=MONTHLY;BYMONTHDAY=31;SKIP=OMIT', undefined, ['01-31 09:00', '03-31 09:00']],
    ['FREQ=YEARLY', '2024-02-29', ['02-28 09:00', '2028-02-29 09:00', '2029-02-28 09:00']],
    ['FREQ=DAILY;BYMONTH=2;BYMONTHDAY=29', undefined, ['2028-02-29 09:00', '2032-02-29 09:00']],
    [
      'FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;BYDAY=MO',
      undefined,
      ['2044-02-29 09:00', '2072-02-29 09:00', '2112-02-29 09:00'],
    ],
    ['FREQ=MONTHLY;BYDAY=FR;BYMONTHDAY=13', undefined, ['08-13 09:00', '2028-10-13 09:00']],
    ['FREQ=YEARLY;BYWEEKNO=53;BYDAY=SU', undefined, ['01-03 09:00', '2033-01-02 09:00']],
    ['FREQ=YEARLY;BYWEEKNO=1;BYDAY=MO', '2029-06-01', ['2029-12-31 09:00', '2030-12-30 09:00']],
    ['FREQ=DAILY;BYTIME=08:00,17:30', undefined, ['01-02 17:30', '01-03 08:00', '01-03 17:30']],
    ['FREQ=HOURLY;INTERVAL=2;BYHOUR=8,9,10,11,12', undefined, ['01-02 12:00', '01-03 08:00', '01-03 10:00']],
    ['FREQ=MINUTELY;INTERVAL=50;BYHOUR=9,10', undefined, ['01-02 10:40', '01-03 09:00', '01-03 09:50']],
    ['FREQ=HOURLY;INTERVAL=8', '2027-01-01T06:00', ['01-02 14:00', '01-02 22:00']],
    [
      `FREQ=MINUTELY;INTERVAL=30;${WEEKDAYS};BYTIME=09:00-17:00`,
      '2027-01-08T16:20',
      ['01-08 16:30', '01-08 17:00', '01-11 09:00'],
    ],
  ])('%s from %s', (repeat, at, expected) => {
    expect(listLocalTimes(buildSchedule({ at, repeat }), expected.length)).toEqual(expected);
  });

  it.each([
    [{ at: '2026-06-01T08:00', repeat: 'FREQ=DAILY;COUNT=2' }, ['01-03 08:00', '01-04 08:00']],
    [{ repeat: 'FREQ=DAILY;BYHOUR=9,18;COUNT=3' }, ['01-02 18:00', '01-03 09:00', '01-03 18:00']],
    [{ repeat: 'FREQ=DAILY;BYHOUR=22;UNTIL=2027-01-03' }, ['01-02 22:00', '01-03 22:00']],
    [{ repeat: 'FREQ=DAILY;UNTIL=20270104T090000' }, ['01-03 09:00', '01-04 09:00']],
    [{ repeat: 'FREQ=DAILY;UNTIL=20270104T135959Z' }, ['01-03 09:00']],
    [{ repeat: 'FREQ=DAILY;COUNT=4', skip: ['2027-01-04', '2027-01-05T14:00Z'] }, ['01-03 09:00', '01-06 09:00']],
  ])('%o ends', (input, expected) => expect(listLocalTimes(buildSchedule(input), 10)).toEqual(expected));

  it('does not drift when each occurrence is sent late', () => {
    const weekly = buildSchedule({ repeat: 'FREQ=WEEKLY' }, createScheduleContext(undefined, 'UTC'));
    let dueMs = getNextOccurrence(weekly, 0);
    for (let week = 0; week < 10; week++) dueMs = getNextOccurrence(weekly, dueMs + 40_000);
    expect(dueMs).toBe(Date.parse('2027-03-20T09:00:00Z'));
  });

  it.each([
    ['every day', 'rule_bad_frequency', 'FREQ=WEEKLY'],
    ['DTSTART:20270101T090000\nRRULE:FREQ=DAILY', 'rule_extra_lines', '`at`'],
    ['FREQ=DAILY;INTERVAL=0', 'rule_bad_number', 'from 1'],
    ['FREQ=DAILY;BYHOUR=24', 'rule_bad_list', '0 to 23'],
    ['FREQ=DAILY;BYHOUR=8;BYHOUR=9', 'rule_malformed', 'once'],
    ['FREQ=DAILY;BYEASTER=0', 'rule_unknown_part', 'unknown part'],
    ['FREQ=DAILY;UNTIL=20270230', 'rule_bad_until', 'real date'],
    ['FREQ=WEEKLY;BYDAY=2FR', 'rule_ordinal_weekday_without_month', 'INTERVAL=2'],
    ['FREQ=DAILY;BYTIME=09:00-17:00', 'rule_bad_times', 'FREQ=MINUTELY'],
    ['FREQ=HOURLY;INTERVAL=5;BYDAY=MO', 'rule_interval_drifts', 'BYTIME'],
    ['FREQ=WEEKLY;INTERVAL=2;BYTIME=08:00,17:30', 'rule_times_not_representable', 'one reminder for each time'],
    ['FREQ=SECONDLY', 'too_frequent', '5 minutes'],
    ['FREQ=MINUTELY;INTERVAL=4', 'too_frequent', '5 minutes'],
    ['FREQ=DAILY;BYTIME=23:58,00:01', 'too_frequent', '5 minutes'],
    ['FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30', 'impossible_rule', 'BYMONTHDAY=-1'],
    ['FREQ=HOURLY;BYMONTH=4;BYMONTHDAY=31', 'impossible_rule', 'BYMONTHDAY=-1'],
    ['FREQ=MONTHLY;BYDAY=6MO', 'impossible_rule', 'No date'],
    ['FREQ=YEARLY;BYDAY=TH;BYSETPOS=200', 'impossible_rule', 'No date'],
    ['FREQ=DAILY;UNTIL=20260101', 'no_occurrences', 'It is now'],
  ])('rejects %j', (repeat, code, remedy) => {
    const result = resolveSchedule({ repeat }, createScheduleContext());
    expect(result.code).toBe(code);
    expect(formatError('en', result)).toContain(remedy);
  });
});
