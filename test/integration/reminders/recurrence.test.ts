import { createRequire } from 'node:module';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parseMessage } from '../../../src/grammar/parse-message.ts';
import { DAILY_AT_NINE, startDomain } from '../../harness/domain.ts';
import { formatIsoInstant, START_TIME, toJanuaryInstant } from '../../harness/test-data.ts';

const HOUR_MS = 3_600_000;

function parseScheduleInput(phrase: string, zone: string, now: string) {
  const intent = parseMessage(`remind me ${phrase} to stretch`, { nowMs: Date.parse(now), zone, defaultTime: '09:00' });
  if (intent?.kind !== 'set' || intent.timing.kind !== 'exact') expect.fail(`The grammar did not parse "${phrase}"`);
  return intent.timing.when;
}

test.each([
  ['Europe/Berlin', '2027-10-29T12:00:00Z', 'every day at 8am', ['2027-10-30T06:00:00Z', '2027-10-31T07:00:00Z']],
  ['America/New_York', '2027-11-06T12:00:00Z', 'every day at 1:30am', ['2027-11-07T05:30:00Z', '2027-11-08T06:30:00Z']],
  ['America/New_York', '2027-03-13T12:00:00Z', 'every day at 2:30am', ['2027-03-14T07:30:00Z', '2027-03-15T06:30:00Z']],
  [
    'UTC',
    '2027-02-01T12:00:00Z',
    'on the 12th of each month',
    ['2027-02-12T09:00:00Z', '2027-03-12T09:00:00Z', '2027-04-12T09:00:00Z'],
  ],
])('in %s from %s, %s fires once per occurrence', async (zone, now, phrase, expectedTimes) => {
  const { setReminder, execute, advanceClockTo, listReminders } = await startDomain({ now });
  await execute({ kind: 'preferences', zone });
  await setReminder({ when: parseScheduleInput(phrase, zone, now) });
  for (const due of expectedTimes) {
    expect(await listReminders()).toMatchObject([{ due }]);
    expect(await advanceClockTo(due)).toHaveLength(1);
    expect(await advanceClockTo(formatIsoInstant(Date.parse(due) + HOUR_MS))).toEqual([]);
  }
});

test('a wait of 60 days and a wait of a minute each end on time', async () => {
  const { setReminder, advanceClockTo } = await startDomain();
  await setReminder({ text: 'renew', when: parseScheduleInput('in 60 days', 'America/New_York', START_TIME) });
  await setReminder({ text: 'stir', when: { in: 'PT1M' } });
  expect(await advanceClockTo('2027-01-06T15:16:00Z')).toMatchObject([{ text: expect.stringContaining('stir') }]);
  expect(await advanceClockTo('2027-03-07T15:14:59Z')).toEqual([]);
  expect(await advanceClockTo('2027-03-07T15:15:00Z')).toMatchObject([{ text: expect.stringContaining('renew') }]);
});

test('an edit keeps the zone', async () => {
  const { setReminder, editReminder, renderResult } = await startDomain();
  await setReminder({ when: { at: '2027-01-31T22:00' }, timeZone: 'Asia/Tokyo' });
  const result = await editReminder(1, { when: { repeat: 'FREQ=MONTHLY;BYMONTHDAY=-1' } });
  expect(await renderResult(result)).toContain('(Asia/Tokyo)\nNext: 2027-01-31T13:00:00Z; 2027-02-28T13:00:00Z');
});

test('the confirmation shows the rule and the next three occurrences, and undo cancels them', async () => {
  const { setReminder, execute, renderResult, advanceClockTo } = await startDomain();
  const result = await setReminder({ when: { at: '2027-01-08T16:00', repeat: 'FREQ=WEEKLY;INTERVAL=2' } });
  expect(await renderResult(result)).toContain(
    'Repeats every other Friday at 4:00 PM (America/New_York)\nNext: 2027-01-08T21:00:00Z; 2027-01-22T21:00:00Z; 2027-02-05T21:00:00Z',
  );
  await execute({ kind: 'undo', id: 1 });
  expect(await advanceClockTo('2027-01-08T21:00:00Z')).toEqual([]);
});

test('moving the next occurrence, even twice, does not change the series', async () => {
  const { setReminder, execute, advanceClockTo, listReminders } = await startDomain();
  await setReminder({ when: DAILY_AT_NINE });
  for (const at of ['2027-01-07T10:00', '2027-01-07T11:00']) await execute({ kind: 'move-next', id: 1, when: { at } });
  expect(await advanceClockTo('2027-01-07T15:59:00Z')).toEqual([]);
  expect(await advanceClockTo('2027-01-07T16:00:00Z')).toHaveLength(1);
  expect(await listReminders()).toMatchObject([{ due: '2027-01-08T14:00:00Z' }]);
});

test("working days follow the user's region", async () => {
  const { setReminder, editReminder, execute, renderResult, listReminders } = await startDomain({
    now: toJanuaryInstant('15:15', '05'),
  });
  await setReminder({ when: { in: 'P1D', workingDays: 'only' } });
  expect(await renderResult(await execute({ kind: 'preferences', region: 'Bavaria' }))).toContain('Bavaria, Germany');
  await setReminder({ when: { in: 'P1D', workingDays: 'only' } });
  await editReminder(2, { when: { workingDays: 'next' } });
  await setReminder({ when: { repeat: 'FREQ=MONTHLY;BYMONTHDAY=-1', workingDays: 'previous' } });
  // 6 January, Epiphany, is a holiday in Bavaria.
  expect((await listReminders()).map(({ due }) => due)).toEqual([
    toJanuaryInstant('15:15'),
    toJanuaryInstant('15:15', '08'),
    toJanuaryInstant('14:00', '29'),
  ]);
});

test("a repeat that needs many years of holidays does not hold back another owner's reminder", async () => {
  const { db, setReminder, advanceClockTo } = await startDomain();
  await setReminder({ text: 'old series' });
  await setReminder({ text: 'bystander' }, { userId: 'otherUser' });
  const workingDays = { mode: 'only', region: 'CH-SZ' };
  const schedule = { kind: 'repeat', start: '2008-01-01T16:00:00', zone: 'UTC', rule: 'FREQ=DAILY;COUNT=6000' };
  await db
    .updateTable('reminders')
    .set({ scheduleKind: 'repeat', schedule: JSON.stringify({ ...schedule, workingDays, excludedDates: [] }) })
    .where('id', '=', 1)
    .execute();
  // Each year of holidays appears to take 100 ms, as for a lunar calendar.
  const loadHolidays = vi.spyOn(createRequire(import.meta.url)('date-holidays').prototype, 'getHolidays');
  const getRealTime = performance.now.bind(performance);
  const getTime = vi
    .spyOn(performance, 'now')
    .mockImplementation(() => getRealTime() + loadHolidays.mock.calls.length * 100);
  onTestFinished(() => {
    getTime.mockRestore();
    loadHolidays.mockRestore();
  });
  expect((await advanceClockTo('2027-01-06T16:00:00Z')).map(({ text }) => text)).toEqual([
    expect.stringContaining('bystander'),
    expect.stringContaining('old series'),
  ]);
});
