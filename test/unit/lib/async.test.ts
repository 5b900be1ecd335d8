import { getEventListeners, once } from 'node:events';
import { expect, test } from 'vitest';
import {
  awaitWithTimeout,
  createCoalescingRunner,
  createKeyedSerialQueue,
  runWithTimeoutSignal,
} from '../../../src/lib/async.ts';

const waitForAbort = (signal: AbortSignal) => once(signal, 'abort').then(() => signal.reason);

test('awaitWithTimeout passes on a value or a rejection, and resolves with undefined on timeout', async () => {
  expect(await awaitWithTimeout(1000, Promise.resolve('value'))).toBe('value');
  await expect(awaitWithTimeout(1000, Promise.reject(new Error('failed')))).rejects.toThrow('failed');
  expect(await awaitWithTimeout(1, new Promise(() => {}))).toBeUndefined();
});

test('runWithTimeoutSignal aborts on timeout or with its parent, and removes its listener', async () => {
  const parent = new AbortController();
  expect(await runWithTimeoutSignal(1, parent.signal, waitForAbort)).toMatchObject({ name: 'TimeoutError' });
  expect(getEventListeners(parent.signal, 'abort')).toEqual([]);

  const reason = runWithTimeoutSignal(60_000, parent.signal, waitForAbort);
  parent.abort('shutdown');
  expect(await reason).toBe('shutdown');
  expect(await runWithTimeoutSignal(60_000, parent.signal, async ({ aborted }) => aborted)).toBe(true);
});

test('a coalescing runner runs once for simultaneous requests, and again for a request made during a run', async () => {
  let runCount = 0;
  const runner = createCoalescingRunner(async () => ++runCount === 1 && runner.requestRun(), expect.unreachable);
  for (let index = 0; index < 5; index++) runner.requestRun();
  await runner.waitUntilIdle();
  expect(runCount).toBe(2);
});

test.each([
  [false, ['other key', 'first', 'second']],
  [true, ['other key', 'first']],
])('a keyed serial queue with stopOnError %s orders only the tasks that share a key', async (stopOnError, expected) => {
  const queue = createKeyedSerialQueue({ stopOnError });
  const barrier = Promise.withResolvers<void>();
  const completed: string[] = [];
  const results = Promise.allSettled([
    queue.enqueue('a', async () => {
      await barrier.promise;
      completed.push('first');
      throw new Error('failed');
    }),
    queue.enqueue('a', async () => completed.push('second')),
  ]);
  await queue.enqueue('b', async () => completed.push('other key'));
  barrier.resolve();
  expect((await results).map(({ status }) => status)).toEqual(['rejected', stopOnError ? 'rejected' : 'fulfilled']);
  expect(completed).toEqual(expected);
});
