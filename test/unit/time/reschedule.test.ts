import { describe, expect, it } from 'vitest';
import { updateSchedule } from '../../../src/time/reschedule.ts';
import { moveToZone } from '../../../src/time/schedule.ts';
import {
  buildSchedule,
  createScheduleContext,
  listLocalTimes,
  listUtcTimes,
  unwrapResult,
} from './schedule-builders.ts';

const FORTNIGHTLY = { repeat: 'FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=9;BYMINUTE=30' };
const THRICE_DAILY = { repeat: 'FREQ=DAILY;BYTIME=08:00,13:30,20:00' };
const MONDAY_CONTEXT = createScheduleContext('2027-01-11T17:00Z');

describe('a schedule set on 2 January and changed on Monday the 11th at noon', () => {
  it.each([
    [FORTNIGHTLY, { at: '2027-01-22T16:00' }, ['01-22 16:00', '02-05 16:00']],
    [FORTNIGHTLY, { at: '2027-01-11T16:00' }, ['01-22 16:00', '02-05 16:00']],
    [FORTNIGHTLY, { at: '2027-01-15' }, ['01-15 09:30', '01-29 09:30']],
    [FORTNIGHTLY, { repeat: 'FREQ=DAILY' }, ['01-12 09:30', '01-13 09:30']],
    [FORTNIGHTLY, { repeat: 'FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;UNTIL=20270601' }, ['01-22 09:30', '02-05 09:30']],
    [FORTNIGHTLY, { repeat: 'FREQ=MONTHLY' }, ['01-22 09:30', '02-22 09:30']],
    [FORTNIGHTLY, { skip: ['2027-01-22', '2027-01-23'] }, ['02-05 09:30', '02-19 09:30']],
    [{ repeat: 'FREQ=WEEKLY' }, { at: '2027-01-14T16:00' }, ['01-14 16:00', '01-21 16:00']],
    [{ at: '2027-03-01', repeat: 'FREQ=DAILY' }, { repeat: 'FREQ=WEEKLY;BYDAY=TU' }, ['03-02 09:00', '03-09 09:00']],
    [{ at: '2027-01-31', repeat: 'FREQ=MONTHLY' }, { at: '2027-02-28T16:00' }, ['02-28 16:00', '03-31 16:00']],
    [{ repeat: 'FREQ=DAILY', skip: ['2027-01-13T09:00'] }, { at: '2027-01-12T16:00' }, ['01-12 16:00', '01-14 16:00']],
    [THRICE_DAILY, { repeat: 'FREQ=WEEKLY;BYDAY=TU' }, ['01-12 08:00', '01-12 13:30', '01-12 20:00', '01-19 08:00']],
    [THRICE_DAILY, { at: '2027-02-01' }, ['02-01 08:00', '02-01 13:30']],
    [{ repeat: 'FREQ=HOURLY' }, { repeat: 'FREQ=HOURLY;UNTIL=20270201' }, ['01-11 12:17', '01-11 13:17']],
    [{ repeat: 'FREQ=HOURLY' }, { in: 'PT5M' }, ['01-11 12:05', '01-11 13:05']],
  ])('%o with %o', (initialInput, update, expected) => {
    expect(
      listLocalTimes(
        unwrapResult(updateSchedule(buildSchedule(initialInput), update, MONDAY_CONTEXT)),
        expected.length,
        MONDAY_CONTEXT,
      ),
    ).toEqual(expected);
  });

  it.each([
    [FORTNIGHTLY, { repeat: '' }, ['01-22 09:30']],
    [FORTNIGHTLY, { repeat: '', at: '2027-01-13' }, ['01-13 09:30']],
    [{ at: '2027-01-20T15:00' }, { at: '2027-01-25' }, ['01-25 15:00']],
    [{ repeat: 'FREQ=DAILY;COUNT=11' }, { at: '2027-01-12T16:00' }, ['01-12 16:00', '01-13 16:00']],
  ])('%o with %o has a finite number of occurrences', (initialInput, update, expected) => {
    expect(
      listLocalTimes(
        unwrapResult(updateSchedule(buildSchedule(initialInput), update, MONDAY_CONTEXT)),
        10,
        MONDAY_CONTEXT,
      ),
    ).toEqual(expected);
  });

  it.each([
    [THRICE_DAILY, { at: '2027-01-12T16:00' }, 'several_times'],
    [FORTNIGHTLY, { skip: ['2027-01-15'] }, 'nothing_to_skip'],
    [FORTNIGHTLY, { skip: ['next week'] }, 'bad_excluded_date'],
    [{ repeat: 'FREQ=DAILY;COUNT=2' }, { at: '2027-01-12T16:00' }, 'recurrence_ended'],
    [{ repeat: 'FREQ=DAILY;COUNT=10' }, { skip: ['2027-01-12'] }, 'no_occurrences'],
    [{ at: '2027-01-20' }, { at: '2027-01-10' }, 'in_the_past'],
  ])('%o rejects %o', (initialInput, update, code) => {
    expect(updateSchedule(buildSchedule(initialInput), update, MONDAY_CONTEXT)).toMatchObject({ code });
  });

  it('drops excluded dates that are in the past', () => {
    const daily = buildSchedule({ repeat: 'FREQ=DAILY', skip: ['2027-01-05', '2027-01-20'] });
    expect(updateSchedule(daily, { skip: ['2027-01-13'] }, MONDAY_CONTEXT).excludedDates).toEqual([
      '2027-01-13',
      '2027-01-20',
    ]);
  });
});

it('keeps its own zone and time when only the rule changes', () => {
  const oneTimeSchedule = buildSchedule({ at: '2027-01-31T22:00' }, createScheduleContext(undefined, 'Asia/Tokyo'));
  const updated = unwrapResult(
    updateSchedule(oneTimeSchedule, { repeat: 'FREQ=MONTHLY;BYMONTHDAY=-1' }, createScheduleContext()),
  );
  expect(listUtcTimes(updated, 2)).toEqual(['2027-01-31T13:00Z', '2027-02-28T13:00Z']);
});

it('requires a zone when a fixed interval without one becomes a local-time rule', () => {
  const contextWithoutZone = createScheduleContext(undefined, null);
  const hourly = buildSchedule({ repeat: 'FREQ=HOURLY' }, contextWithoutZone);
  const update = { repeat: 'FREQ=DAILY;BYHOUR=8' };
  expect(updateSchedule(hourly, update, contextWithoutZone)).toMatchObject({ code: 'zone_unknown' });
  expect(listUtcTimes(updateSchedule(hourly, update, createScheduleContext()), 1)).toEqual(['2027-01-03T13:00Z']);
});

describe('moveToZone', () => {
  it.each([{ at: '2027-07-01T09:00' }, { repeat: 'FREQ=DAILY;UNTIL=20270105T140000Z', skip: ['2027-01-04T09:00'] }])(
    'keeps the local times of %o',
    (input) => {
      const moved = moveToZone(buildSchedule(input), 'America/Los_Angeles');
      expect(moved.zone).toBe('America/Los_Angeles');
      expect(listLocalTimes(moved, 5)).toEqual(listLocalTimes(buildSchedule(input), 5));
    },
  );

  it.each([{ in: 'PT2H' }, { repeat: 'FREQ=HOURLY;INTERVAL=8' }])('keeps the instants of %o', (input) => {
    const schedule = buildSchedule(input, createScheduleContext(undefined, null));
    expect(listUtcTimes(moveToZone(schedule, 'Asia/Kolkata'), 3)).toEqual(listUtcTimes(schedule, 3));
  });
});
