import { expect, it } from 'vitest';
import { describeInterval, describeSchedule } from '../../../src/messages/describe-schedule.ts';
import { buildSchedule } from '../time/schedule-builders.ts';

const WEEKDAYS = 'BYDAY=MO,TU,WE,TH,FR';

it.each([
  ['DAILY;COUNT=10', 'every day at 9:00 AM, 10 times'],
  ['DAILY;INTERVAL=3;COUNT=2', 'every 3 days at 9:00 AM, twice'],
  ['DAILY;BYTIME=08:00,13:30,20:00', 'every day at 8:00 AM, 1:30 PM and 8:00 PM'],
  ['DAILY;UNTIL=20270701T035959Z', 'every day at 9:00 AM, until 30 June 2027'],
  ['DAILY;UNTIL=20270701T080000', 'every day at 9:00 AM, until 30 June 2027'],
  ['DAILY;COUNT=5;UNTIL=20270630', 'every day at 9:00 AM, 5 times or until 30 June 2027, whichever comes first'],
  ['WEEKLY', 'every Saturday at 9:00 AM'],
  [`WEEKLY;${WEEKDAYS}`, 'every weekday at 9:00 AM'],
  ['WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=16;UNTIL=20270630', 'every other Friday at 4:00 PM, until 30 June 2027'],
  ['WEEKLY;INTERVAL=3;BYDAY=TH,MO', 'every 3 weeks on Mondays and Thursdays at 9:00 AM'],
  ['MONTHLY;BYMONTHDAY=-1,1,22', 'on the 1st, 22nd and last day of each month at 9:00 AM'],
  ['MONTHLY;BYMONTHDAY=31', 'on the 31st of each month (the last day in shorter months) at 9:00 AM'],
  ['MONTHLY;BYMONTHDAY=31;SKIP=OMIT', 'on the 31st of each month (in months that have one) at 9:00 AM'],
  [`MONTHLY;${WEEKDAYS};BYSETPOS=-1`, 'on the last weekday of each month at 9:00 AM'],
  ['MONTHLY;BYDAY=1WE,3WE', 'on the first and third Wednesday of each month at 9:00 AM'],
  ['MONTHLY;INTERVAL=3;BYDAY=-2FR', 'every 3 months on the second-to-last Friday at 9:00 AM'],
  ['MONTHLY;INTERVAL=2;BYDAY=MO', 'every Monday of every other month at 9:00 AM'],
  ['MONTHLY;BYDAY=FR;BYMONTHDAY=13', 'every Friday the 13th at 9:00 AM'],
  ['YEARLY', 'every year on 2 January at 9:00 AM'],
  ['YEARLY;BYMONTH=2;BYMONTHDAY=29', 'every year on 29 February (the 28th outside leap years) at 9:00 AM'],
  ['YEARLY;BYMONTH=11;BYDAY=4TH', 'every year on the fourth Thursday of November at 9:00 AM'],
  ['YEARLY;BYYEARDAY=111', 'every year on the 111th day of the year at 9:00 AM'],
  ['YEARLY;BYWEEKNO=12;BYDAY=WE', 'every year on Wednesday of the 12th week at 9:00 AM'],
  ['MINUTELY;INTERVAL=90', 'every 90 minutes'],
  ['HOURLY;UNTIL=20270102T170000', 'every hour, until 2 January 2027 at 5:00 PM'],
  ['HOURLY;BYMINUTE=15', 'every hour at 15 past the hour'],
  ['HOURLY;BYMINUTE=0,10', 'at 0 and 10 minutes past every hour'],
  [`MINUTELY;INTERVAL=30;${WEEKDAYS};BYTIME=09:00-17:00`, 'every 30 minutes from 9:00 AM to 5:00 PM on weekdays'],
  ['HOURLY;BYTIME=09:00-12:00,14:00-17:00', 'every hour from 9:00 AM to 12:00 PM and from 2:00 PM to 5:00 PM'],
  ['HOURLY;BYTIME=22:00-03:00', 'every hour from 10:00 PM to 3:00 AM'],
  [
    'HOURLY;BYDAY=FR;BYTIME=22:00-03:00',
    'every hour from 12:00 AM to 3:00 AM and from 10:00 PM to 11:00 PM on Fridays',
  ],
])('describes FREQ=%s as "%s"', (rule, expected) =>
  expect(describeSchedule('en', buildSchedule({ repeat: `FREQ=${rule}` }))).toBe(expected),
);

it.each([
  [{ hours: 1 }, 'hour'],
  [{ weeks: 1 }, 'week'],
  [{ minutes: 30 }, '30 minutes'],
  [{ hours: 1, minutes: 30 }, '1 hour 30 minutes'],
])('describes the interval %o as "%s"', (interval, expected) => {
  expect(describeInterval('en', interval)).toBe(expected);
});
