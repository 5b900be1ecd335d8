import { expect, test } from 'vitest';
import { MAX_RETRY_DELAY_MS } from '../../../db/queues.ts';
import { createSendRateLimiter } from '../../../src/delivery/rate-limiter.ts';
import { calculateBackoffMs } from '../../../src/lib/async.ts';

const SENT = { outcome: 'sent' } as const;
const UNKNOWN = { outcome: 'unknown', detail: 'timeout' } as const;

function createLimiter() {
  const clock = { ms: 0 };
  return {
    clock,
    limiter: createSendRateLimiter(
      { intervalMs: 1000, burst: 2, reminders: { maxCount: 2, periodMs: 60_000 } },
      () => clock.ms,
    ),
  };
}

test('an ordering key gets its burst, and then one send per interval', () => {
  const { clock, limiter } = createLimiter();
  limiter.beginSend('a')(SENT);
  expect(limiter.listBlockedKeys()).toEqual([]);
  limiter.beginSend('a')(SENT);
  expect([limiter.listBlockedKeys(), limiter.getWaitMs()]).toEqual([['a'], 1000]);
  clock.ms = 1000;
  expect(limiter.listBlockedKeys()).toEqual([]);
});

test('reminders are limited in a sliding window, in which replies do not count', () => {
  const { clock, limiter } = createLimiter();
  limiter.beginSend('a', 'owner')(SENT);
  clock.ms = 10_000;
  limiter.beginSend('b', 'owner')(null);
  limiter.beginSend('c')(SENT);
  expect(limiter.getReminderCapacity()).toBe(1);
  limiter.beginSend('d', 'owner')(SENT);
  expect([limiter.getReminderCapacity(), limiter.getAvailableCapacity(), limiter.getWaitMs()]).toEqual([0, 32, 50_000]);
  clock.ms = 60_000;
  expect(limiter.getReminderCapacity()).toBe(1);
});

test('one owner leaves part of the window to the others, who can use all of the rest', () => {
  const limits = { intervalMs: 0, burst: 1, reminders: { maxCount: 550, periodMs: 61_000 } };
  const limiter = createSendRateLimiter(limits, () => 0);
  for (let index = 0; index < 499; index++) limiter.beginSend('a', 'flooder')(SENT);
  expect(limiter.getOwnerCapacity('flooder')).toBe(1);
  limiter.beginSend('a', 'flooder')(SENT);
  expect([limiter.listBlockedOwners(), limiter.getWaitMs()]).toEqual([['flooder'], 61_000]);
  for (let index = 0; index < 50; index++) {
    const owner = `user${index % 10}`;
    expect(limiter.getOwnerCapacity(owner)).toBeGreaterThan(0);
    limiter.beginSend('b', owner)(SENT);
  }
  expect([limiter.getReminderCapacity(), limiter.getOwnerCapacity('newUser')]).toEqual([0, 0]);
});

test('one owner has at most eight reminders in flight', () => {
  const limiter = createSendRateLimiter({ intervalMs: 0, burst: 1 });
  const [finishSend] = [...'abcdefgh'].map((orderingKey) => limiter.beginSend(orderingKey, 'flooder'));
  expect(['flooder', 'other'].map(limiter.getOwnerCapacity)).toEqual([0, 8]);
  expect(limiter.listBlockedOwners()).toEqual(['flooder']);
  finishSend(SENT);
  expect([limiter.getOwnerCapacity('flooder'), limiter.listBlockedOwners()]).toEqual([1, []]);
});

test('slots that were acquired together expire gradually', () => {
  const { clock, limiter } = createLimiter();
  for (const orderingKey of 'ab') limiter.beginSend(orderingKey, 'owner')(SENT);
  clock.ms = 60_000;
  expect(limiter.getReminderCapacity()).toBe(1);
  clock.ms = 60_500;
  expect(limiter.getReminderCapacity()).toBe(2);
});

test('a 429 blocks only its channel, unless its scope is the workspace', () => {
  const { limiter } = createLimiter();
  const rateLimited = { outcome: 'retry', cause: 'rate-limit', afterMs: 5000 } as const;
  limiter.beginSend('a')({ ...rateLimited, scope: 'channel' });
  expect([limiter.listBlockedKeys(), limiter.getAvailableCapacity()]).toEqual([['a'], 32]);
  limiter.beginSend('b')({ ...rateLimited, scope: 'workspace' });
  expect(limiter.getAvailableCapacity()).toBe(0);
});

test('repeated timeouts in one channel do not open the circuit breaker', () => {
  const { limiter } = createLimiter();
  for (let failureCount = 0; failureCount < 50; failureCount++) limiter.beginSend('a')(UNKNOWN);
  expect(limiter.getAvailableCapacity()).toBe(32);
});

test('an open circuit breaker allows one probe at most every five seconds, and closes at the first success', () => {
  const { clock, limiter } = createLimiter();
  for (const orderingKey of 'abcde') limiter.beginSend(orderingKey)(UNKNOWN);
  for (let probeCount = 0; probeCount < 2000; probeCount++) {
    expect(limiter.getAvailableCapacity()).toBe(0);
    clock.ms += 5000;
    expect(limiter.getAvailableCapacity()).toBe(1);
    limiter.beginSend('a')(UNKNOWN);
  }
  clock.ms += 5000;
  limiter.beginSend('a')(SENT);
  expect(limiter.getAvailableCapacity()).toBe(32);
});

test('the backoff doubles up to 30 seconds, for any failure count', () => {
  expect([1, 2, 7, 1e6].map((failureCount) => calculateBackoffMs(failureCount, MAX_RETRY_DELAY_MS))).toEqual([
    500, 1000, 30_000, 30_000,
  ]);
});
