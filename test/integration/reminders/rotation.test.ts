import { expect, test } from 'vitest';
import { DAILY_AT_NINE, startDomain } from '../../harness/domain.ts';
import { toJanuaryInstant } from '../../harness/test-data.ts';

const IN_GENERAL = { channel: 'general' };
const DAILY_ROTATION = { when: DAILY_AT_NINE, recipients: ['person:otherUser', 'person:admin', 'me'], rotate: true };

test('a rotation advances in order, by one assignee however many days were missed', async () => {
  const { setReminder, renderResult, advanceClockTo, collectPingsAt } = await startDomain();
  const result = await setReminder(DAILY_ROTATION, IN_GENERAL);
  expect(await renderResult(result)).toContain('In turns: @otherUser is next, then @admin, @requester');
  expect(await advanceClockTo(toJanuaryInstant('14:00', '07'))).toMatchObject([
    { channel: 'general', thread: null, pings: ['otherUser'] },
  ]);
  expect(await collectPingsAt(toJanuaryInstant('14:00', '11'))).toEqual(['admin']);
  expect(await collectPingsAt(toJanuaryInstant('14:00', '12'))).toEqual(['requester']);
  expect(await collectPingsAt(toJanuaryInstant('14:00', '13'))).toEqual(['otherUser']);
});

test('an assignee whose occurrence was not delivered during an outage gets the next one', async () => {
  const { setReminder, simulateOutageAt, collectPingsAt } = await startDomain();
  await setReminder(DAILY_ROTATION, IN_GENERAL);
  await simulateOutageAt(toJanuaryInstant('14:00', '07'), toJanuaryInstant('14:00', '08'));
  expect(await collectPingsAt(toJanuaryInstant('14:01', '08'))).toEqual(['otherUser']);
  expect(await collectPingsAt(toJanuaryInstant('14:02', '08'))).toEqual([]);
  expect(await collectPingsAt(toJanuaryInstant('14:00', '09'))).toEqual(['admin']);
});

test('assignees can be skipped, added and removed', async () => {
  const { setReminder, editReminder, execute, collectPingsAt } = await startDomain();
  await setReminder(DAILY_ROTATION, IN_GENERAL);
  expect(await execute({ kind: 'skip-turn', id: 1 }, IN_GENERAL)).toMatchObject({
    reminder: { options: { recipients: [{ id: 'admin' }, { id: 'requester' }, { id: 'otherUser' }] } },
  });
  await editReminder(1, { recipients: ['person:newUser', 'person:admin'] }, IN_GENERAL);
  await execute({ kind: 'skip-turn', id: 1 }, IN_GENERAL);
  expect(await collectPingsAt(toJanuaryInstant('14:00', '07'))).toEqual(['admin']);
  expect(await collectPingsAt(toJanuaryInstant('14:00', '08'))).toEqual(['newUser']);
  expect(await collectPingsAt(toJanuaryInstant('14:00', '09'))).toEqual(['admin']);
});

test('a rotation on working days nags only on working days', async () => {
  const { setReminder, renderResult, collectPingsAt } = await startDomain();
  const when = { repeat: 'FREQ=WEEKLY;BYDAY=FR;BYTIME=09:00', at: '2027-01-15', workingDays: 'only' } as const;
  const result = await setReminder({ ...DAILY_ROTATION, when, nagEvery: 'P1D' }, IN_GENERAL);
  expect(await renderResult(result)).toMatch(/except on days off.*In turns.*Nags every day/s);
  expect(await collectPingsAt(toJanuaryInstant('14:00', '15'))).toEqual(['otherUser']);
  // 16 and 17 January are a weekend, and 18 January is Martin Luther King Day.
  expect(await collectPingsAt(toJanuaryInstant('23:00', '18'))).toEqual([]);
  expect(await collectPingsAt(toJanuaryInstant('14:01', '19'))).toEqual(['otherUser']);
  expect(await collectPingsAt(toJanuaryInstant('14:00', '22'))).toEqual(['admin']);
});

test("a rotation in the recipients' zones has one occurrence per day", async () => {
  const { setReminder, collectPingsAt } = await startDomain();
  await setReminder({ ...DAILY_ROTATION, recipients: ['person:otherUser', 'me'], useRecipientZone: true });
  expect(await collectPingsAt(toJanuaryInstant('08:00', '07'))).toEqual(['otherUser']);
  expect(await collectPingsAt(toJanuaryInstant('13:59', '08'))).toEqual([]);
  expect(await collectPingsAt(toJanuaryInstant('14:00', '08'))).toEqual(['requester']);
  expect(await collectPingsAt(toJanuaryInstant('08:00', '09'))).toEqual(['otherUser']);
});

test.each([
  ['skip-turn', 'requester'],
  ['leave', 'admin'],
] as const)('%s to an assignee further west adds no second occurrence to the day', async (kind, userId) => {
  const { setReminder, execute, collectPingsAt } = await startDomain();
  await execute({ kind: 'preferences', zone: 'Europe/London' }, { userId: 'admin' });
  await setReminder({ ...DAILY_ROTATION, useRecipientZone: true });
  expect(await collectPingsAt(toJanuaryInstant('08:00', '07'))).toEqual(['otherUser']);
  await execute({ kind, id: 1 }, { userId });
  expect(await collectPingsAt(toJanuaryInstant('14:00', '07'))).toEqual([]);
  expect(await collectPingsAt(toJanuaryInstant('14:00', '08'))).toEqual(['requester']);
});
