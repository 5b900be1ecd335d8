import { describe, expect, test } from 'vitest';
import { getDmChannel } from '../../fakes/in-memory-chat.ts';
import { DAILY_AT_NINE, expectError, startDomain } from '../../harness/domain.ts';
import { toJanuaryInstant } from '../../harness/test-data.ts';

const ESCALATE_TO_ADMIN = { escalateTo: 'person:admin', escalateBy: 'PT1H' };

test.each([
  [{ nagEvery: 'PT1M' }, 'nag_interval_too_short', /at least 5 minutes/],
  [{ nagEvery: 'PT1H', nagTimes: 101 }, 'nag_count_out_of_range', /1 to 100/],
  [{ nagTimes: 3 }, 'nag_interval_missing', /how often/],
  [{ escalateTo: 'me' }, 'deadline_missing', /by when/],
  [{ escalateTo: 'me', escalateBy: '2027-01-06T10:30' }, 'deadline_too_early', /after the reminder/],
  [{ unlessReply: true }, 'reply_watch_without_thread', /in the thread/],
])('%j is rejected with %s', async (options, code, message) => {
  const { setReminder, listReminders } = await startDomain();
  expectError(await setReminder(options), code, message);
  expect(await listReminders()).toEqual([]);
});

describe('nags', () => {
  test('stop after nagTimes, and do not accumulate during downtime', async () => {
    const { setReminder, renderResult, advanceClockTo } = await startDomain();
    const result = await setReminder({ nagEvery: 'PT30M', nagTimes: 2 });
    expect(await renderResult(result)).toContain('Nags every 30 minutes until it is done, at most 2 times');
    expect(await advanceClockTo(toJanuaryInstant('16:00'))).toHaveLength(1);
    expect(await advanceClockTo(toJanuaryInstant('16:29'))).toEqual([]);
    expect(await advanceClockTo(toJanuaryInstant('16:31'))).toMatchObject([
      { text: expect.stringContaining('Nag 1 of 2') },
    ]);
    expect(await advanceClockTo(toJanuaryInstant('20:00'))).toMatchObject([
      { text: expect.stringContaining('Nag 2 of 2') },
    ]);
    expect(await advanceClockTo(toJanuaryInstant('22:00'))).toEqual([]);
  });

  test('default to 10, and stop when the occurrence is completed', async () => {
    const { setReminder, execute, renderResult, advanceClockTo } = await startDomain();
    expect(await renderResult(await setReminder({ nagEvery: 'PT1H' }))).toContain(
      'every hour until it is done, at most 10 times',
    );
    expect(await advanceClockTo(toJanuaryInstant('16:00'))).toHaveLength(1);
    expect(await execute({ kind: 'done', id: 1 })).toMatchObject({ kind: 'occurrence_completed' });
    expect(await advanceClockTo(toJanuaryInstant('23:59'))).toEqual([]);
  });

  test('can be turned on after delivery, are suspended by a snooze, and can be turned off', async () => {
    const { setReminder, editReminder, execute, advanceClockTo } = await startDomain();
    await setReminder({});
    await advanceClockTo(toJanuaryInstant('16:00'));
    await editReminder(1, { nagEvery: 'PT10M' });
    expect(await advanceClockTo(toJanuaryInstant('16:11'))).toHaveLength(1);
    expect(await execute({ kind: 'snooze', id: 1, when: { in: 'PT1H' } })).toMatchObject({
      kind: 'occurrence_snoozed',
    });
    expect(await advanceClockTo(toJanuaryInstant('17:00'))).toEqual([]);
    expect(await advanceClockTo(toJanuaryInstant('17:12'))).toHaveLength(1);
    await editReminder(1, { nagEvery: '' });
    expect(await advanceClockTo(toJanuaryInstant('18:00'))).toEqual([]);
  });
});

describe('an escalation', () => {
  test('is sent once, names only unfinished assignees, and keeps its time when the reminder moves', async () => {
    const { setReminder, editReminder, execute, renderResult, advanceClockTo } = await startDomain();
    await setReminder({
      recipients: ['person:otherUser', 'me'],
      escalateTo: 'person:admin',
      escalateBy: '2027-01-06T17:00',
    });
    const result = await editReminder(1, { when: { at: '2027-01-06T12:00' } });
    expect(await renderResult(result)).toContain(`If it is not done by ${toJanuaryInstant('22:00')}, I tell @admin`);
    expect(await advanceClockTo(toJanuaryInstant('17:00'))).toHaveLength(2);
    await execute({ kind: 'done', id: 1 });
    expect(await advanceClockTo(toJanuaryInstant('21:59'))).toEqual([]);
    expect(await advanceClockTo(toJanuaryInstant('22:00'))).toMatchObject([
      {
        channel: getDmChannel('admin'),
        pings: ['admin'],
        text: expect.stringMatching(/not done yet: pay rent\nFor @otherUser · Due/),
      },
    ]);
    expect(await advanceClockTo(toJanuaryInstant('23:00'))).toEqual([]);
  });

  test('has a grace period after a late delivery, and is not sent once the occurrence is completed', async () => {
    const { setReminder, execute, collectPingsAt } = await startDomain();
    await setReminder(ESCALATE_TO_ADMIN);
    expect(await collectPingsAt(toJanuaryInstant('19:00'))).toEqual(['requester']);
    expect(await collectPingsAt(toJanuaryInstant('19:14'))).toEqual([]);
    await execute({ kind: 'done', id: 1 });
    expect(await collectPingsAt(toJanuaryInstant('20:00'))).toEqual([]);
  });

  test('waits for the grace period after a delivery that an outage delayed', async () => {
    const { setReminder, simulateOutageAt, collectPingsAt } = await startDomain();
    await setReminder(ESCALATE_TO_ADMIN);
    await simulateOutageAt(toJanuaryInstant('16:00'), toJanuaryInstant('17:00'));
    expect(await collectPingsAt(toJanuaryInstant('17:10'))).toEqual(['requester']);
    expect(await collectPingsAt(toJanuaryInstant('17:24'))).toEqual([]);
    expect(await collectPingsAt(toJanuaryInstant('17:26'))).toEqual(['admin']);
  });

  test('survives the next occurrence, and is cancelled by completing that occurrence', async () => {
    const { setReminder, execute, collectPingsAt } = await startDomain();
    await setReminder({ when: DAILY_AT_NINE, escalateTo: 'person:admin', escalateBy: 'PT30H' });
    await collectPingsAt(toJanuaryInstant('14:00', '07'));
    expect(await collectPingsAt(toJanuaryInstant('14:00', '08'))).toEqual(['requester']);
    expect(await collectPingsAt(toJanuaryInstant('20:00', '08'))).toEqual(['admin']);
    await collectPingsAt(toJanuaryInstant('14:00', '09'));
    expect(await collectPingsAt(toJanuaryInstant('20:00', '09'))).toEqual(['admin']);
    await collectPingsAt(toJanuaryInstant('14:00', '10'));
    await execute({ kind: 'done', id: 1 });
    expect(await collectPingsAt(toJanuaryInstant('20:00', '10'))).toEqual([]);
  });

  test('at a time of day keeps that time when only the next occurrence moves', async () => {
    const { setReminder, execute, collectPingsAt } = await startDomain();
    await setReminder({ when: DAILY_AT_NINE, escalateTo: 'person:admin', escalateBy: '2027-01-07T17:00' });
    await execute({ kind: 'move-next', id: 1, when: { at: '2027-01-07T12:00' } });
    expect(await collectPingsAt(toJanuaryInstant('17:00', '07'))).toEqual(['requester']);
    expect(await collectPingsAt(toJanuaryInstant('22:00', '07'))).toEqual(['admin']);
  });

  test('to a channel needs access to it, and is posted there wherever the reminder was set', async () => {
    const { setReminder, advanceClockTo } = await startDomain();
    const escalateToChannel = (channel: string) => ({ escalateTo: `channel:${channel}`, escalateBy: 'PT1H' });
    expectError(
      await setReminder(escalateToChannel('secret'), { userId: 'otherUser' }),
      'channel_not_shared',
      /^You and I both/,
    );
    await setReminder(escalateToChannel('random'));
    await setReminder(escalateToChannel('random'), { channel: 'general' });
    await advanceClockTo(toJanuaryInstant('16:00'));
    const expected = { channel: 'random', thread: null, pings: [] };
    expect(await advanceClockTo(toJanuaryInstant('17:00'))).toMatchObject([expected, expected]);
  });
});
