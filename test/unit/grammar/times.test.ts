import { describe, expect, test } from 'vitest';
import { buildParseReport } from '../../../cli/commands/parse.ts';
import { parseTiming } from '../../../src/grammar/parse-message.ts';
import { createParseContext, parseReminder, WEDNESDAY_CONTEXT } from './parse-context.ts';

const listDueTimes = (time, context = WEDNESDAY_CONTEXT) =>
  parseReminder(`remind me ${time} to stretch`, context)?.due ?? null;

describe('one-time schedules', () => {
  test.each([
    ['in 10m', '2027-01-06 10:25'],
    ['in 1h30m', '2027-01-06 11:45'],
    ['in 1.5 hours', '2027-01-06 11:45'],
    ['in two and a half hours', '2027-01-06 12:45'],
    ['in half an hour', '2027-01-06 10:45'],
    ['in twenty-five mins', '2027-01-06 10:40'],
    ['in 1 day, 2 hours and 5 minutes', '2027-01-07 12:20'],
    ['in 2 weeks', '2027-01-20 10:15'],
    ['3 hours from now', '2027-01-06 13:15'],
    ['in 2 days at 3pm', '2027-01-08 15:00'],
    ['a week from tomorrow', '2027-01-14 09:00'],
    ['at 5 P.M.', '2027-01-06 17:00'],
    ['at 530pm', '2027-01-06 17:30'],
    ['at 5.45pm', '2027-01-06 17:45'],
    ['at 09:30', '2027-01-07 09:30'],
    ['at 10:15am', '2027-01-07 10:15'],
    ['at 12pm', '2027-01-06 12:00'],
    ['at midnight', '2027-01-07 00:00'],
    ['tonight at midnight', '2027-01-07 00:00'],
    ['at quarter to 1 pm', '2027-01-06 12:45'],
    ['at half past six tonight', '2027-01-06 18:30'],
    ['tomorrow morning at 7', '2027-01-07 07:00'],
    ['at 7 tomorrow evening', '2027-01-07 19:00'],
    ['in the morning', '2027-01-07 09:00'],
    ['Fri. 3pm', '2027-01-08 15:00'],
    ['next Wednesday', '2027-01-13 09:00'],
    ['Friday next week', '2027-01-15 09:00'],
    ['on the 2nd', '2027-02-02 09:00'],
    ['on Friday, March 5th', '2027-03-05 09:00'],
    ['on the twenty-first of June 2028', '2028-06-21 09:00'],
    ['on 25/3', '2027-03-25 09:00'],
    ['2027-03-05T10:00', '2027-03-05 10:00'],
    ['at the end of the month', '2027-01-31 09:00'],
    ['tomorrow 9am Europe/Berlin', '2027-01-07 03:00'],
    ['at 4pm (Pacific time)', '2027-01-06 19:00'],
    ['at 18:00 UTC+2', '2027-01-06 11:00'],
  ])('%s', (time, expected) => expect(listDueTimes(time)).toEqual([expected]));

  test.each([
    'at 13am',
    'at 25:00',
    '16h',
    'on 3/25/85',
    'in 0 minutes',
    'in 5m 2h',
    'in half a month',
    'in 2 hours at 5pm',
    'tomorrow morning at 7pm',
    'tonight at 2',
    'tomorrow on Friday',
    'on Monday March 5',
    'on 2027-13-01',
    'on January 2',
    'on March 5 2026',
    'on the 6th',
    'at 9am-10:00',
    'at 9am IST',
    'next Sunday',
    'tomorrow until Friday',
  ])('declines %s', (time) => expect(listDueTimes(time)).toBeNull());
});

describe('recurring schedules', () => {
  test.each([
    ['daily at 8pm', '2027-01-06 20:00', '2027-01-07 20:00'],
    ['every other day at 9am', '2027-01-07 09:00', '2027-01-09 09:00'],
    ['weekly', '2027-01-13 09:00', '2027-01-20 09:00'],
    ['every 3 months', '2027-04-06 09:00', '2027-07-06 09:00'],
    ['every other Wednesday', '2027-01-13 09:00', '2027-01-27 09:00'],
    ['every Tue and Fri at noon', '2027-01-08 12:00', '2027-01-12 12:00'],
    ['on Sundays at 18:00', '2027-01-10 18:00', '2027-01-17 18:00'],
    ['every Mon-Thu at 8am', '2027-01-07 08:00', '2027-01-11 08:00'],
    ['on the second Tuesday of every month', '2027-01-12 09:00', '2027-02-09 09:00'],
    ['on the last weekday of each month', '2027-01-29 09:00', '2027-02-26 09:00'],
    ['every year on March 5', '2027-03-05 09:00', '2028-03-05 09:00'],
    ['every 30 minutes', '2027-01-06 10:45', '2027-01-06 11:15'],
    ['every day starting Monday', '2027-01-11 09:00', '2027-01-12 09:00'],
    ['every minute', null],
    ['every second Tuesday', null],
    ['every month on Friday', null],
    ['every hour at 9am', null],
    ['every February 30', null],
    ['every day for 30 minutes', null],
  ])('%s', (time, ...expected) => expect(listDueTimes(time)?.slice(0, 2) ?? [null]).toEqual(expected));

  test('an end date is inclusive, and a duration counts from the first occurrence', () => {
    expect(listDueTimes('every day until Friday')).toEqual(['2027-01-07 09:00', '2027-01-08 09:00']);
    expect(listDueTimes('daily for 3 days')).toHaveLength(3);
    expect(listDueTimes('weekly for 3 weeks')).toHaveLength(3);
  });
});

describe('the time of the request', () => {
  test.each([
    ['2027-01-06T00:00', 'tomorrow at 9am', null],
    ['2027-01-06T03:59', 'tonight', null],
    ['2027-01-06T04:00', 'tomorrow at 9am', '2027-01-07 09:00'],
    ['2027-01-06T08:00', 'today', '2027-01-06 09:00'],
    ['2027-01-06T20:00', 'tonight', null],
    ['2027-01-09T12:00', 'next Friday', '2027-01-15 09:00'],
    ['2027-01-10T12:00', 'next Friday', null],
    ['2027-01-31T12:00', 'in a month', '2027-02-28 12:00'],
    ['2027-02-10T12:00', 'on the 30th', null],
    ['2027-12-20T12:00', 'on the 3rd', '2028-01-03 09:00'],
    ['2027-01-02T12:00', 'on December 30', null],
    ['2027-03-13T12:00', 'tomorrow at 2:30am', '2027-03-14 03:30'],
    ['2027-03-13T12:00', 'in 1 day', '2027-03-14 12:00'],
    ['2027-03-13T12:00', 'in 24 hours', '2027-03-14 13:00'],
    ['2027-01-06T20:00', 'tomorrow at 9am Tokyo time', null],
  ])('at %s, %s', (now, time, expected) =>
    expect(listDueTimes(time, createParseContext(now))?.[0] ?? null).toBe(expected),
  );

  test.each([
    ['2027-01-04T10:00', 'America/Los_Angeles', 'at 5pm', '2027-01-05T01:00:00Z'],
    ['2027-01-08T14:00', 'America/Chicago', 'tomorrow 9am', '2027-01-09T15:00:00Z'],
    ['2027-03-01T12:00', 'America/New_York', 'April 1 at 9am', '2027-04-01T13:00:00Z'],
    ['2027-11-06T12:00', 'America/New_York', 'tomorrow at 1:30am', '2027-11-07T05:30:00Z'],
  ])('uses the offset of the target date: %s %s, %s', (now, zone, time, instant) => {
    expect(buildParseReport(`remind me ${time} to stretch`, createParseContext(now, zone))).toMatchObject({
      next: [instant],
    });
  });

  test("a date without a time uses the user's default time", () => {
    expect(listDueTimes('tomorrow', { ...WEDNESDAY_CONTEXT, defaultTime: '07:30' })).toEqual(['2027-01-07 07:30']);
  });
});

describe('parseTiming', () => {
  const contextWithoutZone = { ...WEDNESDAY_CONTEXT, zone: null };

  test('exact durations and named zones do not require a user zone', () => {
    expect(parseTiming('20m', contextWithoutZone)).toEqual({ kind: 'exact', when: { in: 'PT20M' }, timeZone: null });
    expect(parseTiming('3pm ET', contextWithoutZone)).toMatchObject({ kind: 'exact', timeZone: 'America/New_York' });
  });

  test.each(['2 days', 'tomorrow 3pm', 'at 5', 'every Monday at 9am'])('%s requires a zone', (text) => {
    expect(parseTiming(text, contextWithoutZone)).toEqual({ kind: 'zone_required' });
  });

  test.each(['February 30', 'soon', '', 'tomorrow to stretch'])(
    '"%s" is declined without asking for a zone',
    (text) => {
      expect(parseTiming(text, contextWithoutZone)).toBeNull();
    },
  );

  test('an ambiguous meridiem returns the candidates that are in the future', () => {
    expect(parseTiming('tomorrow at 9:30', WEDNESDAY_CONTEXT)).toEqual({
      kind: 'ambiguous_meridiem',
      timeZone: null,
      candidates: [
        { label: '9:30am', when: { at: '2027-01-07T09:30:00' } },
        { label: '9:30pm', when: { at: '2027-01-07T21:30:00' } },
      ],
    });
    expect(parseTiming('today at 5', WEDNESDAY_CONTEXT)).toMatchObject({
      kind: 'ambiguous_meridiem',
      candidates: [{ label: '5pm' }],
    });
    expect(parseTiming('today at 5', createParseContext('2027-01-06T18:00'))).toBeNull();
  });
});

test.each([
  ['on Friday at 7p', '2027-01-08 19:00'],
  ['Friday this week', '2027-01-08 09:00'],
  ['Monday this week', undefined],
  ['Sunday this week', undefined],
  ['on the 20th of this month', '2027-01-20 09:00'],
  ['on the 2nd of this month', undefined],
  ['on Friday of each week', '2027-01-08 09:00'],
  ['the day before March 1', '2027-02-28 09:00'],
  ['an hour before 9am', '2027-01-07 08:00'],
  ['10 minutes before 10:20am', undefined],
  ['March 14 30 minutes before 3am', undefined],
  ['tomorrow at 8am and 8pm', undefined],
  ['every other day at 8am and 8pm', undefined],
])('resolves a short, relative or multiple time: %s', (time, expected) =>
  expect(listDueTimes(time)?.[0]).toBe(expected),
);

// 18 January is a public holiday in the US, and 31 January a Sunday.
test.each([
  ['in 3 working days', ['2027-01-11 10:15']],
  ['in 8 business days', ['2027-01-19 10:15']],
  ['every working day at 8am starting January 15', ['2027-01-15 08:00', '2027-01-19 08:00']],
  ['on the last working day of each month', ['2027-01-29 09:00', '2027-02-26 09:00']],
  ['on the first business day of every month at 8am', ['2027-02-01 08:00', '2027-03-01 08:00']],
])('%s is parsed only if the context has a region', (time, expected) => {
  expect(listDueTimes(time, { ...WEDNESDAY_CONTEXT, region: 'US' })?.slice(0, 2)).toEqual(expected);
  expect(listDueTimes(time)).toBeNull();
});
