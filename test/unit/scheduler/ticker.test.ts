import cron from 'node-cron';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startTicker } from '../../../src/scheduler/ticker.ts';
import { DAY_MS, MINUTE_MS } from '../../../src/time/local-date-time.ts';

/** Starts a ticker on fake timers, and advances them to 1 ms before its second tick. */
async function startTestTicker() {
  vi.useFakeTimers({ now: Date.parse('2027-01-06T15:15:00.400Z') });
  const [onTick, onJump] = [vi.fn(), vi.fn()];
  const stop = startTicker(onTick, onJump);
  onTestFinished(() => {
    stop();
    vi.useRealTimers();
  });
  await vi.advanceTimersByTimeAsync(1599);
  return { onTick, onJump };
}

// This fails if a new version of node-cron renames the private `timeMatcher`, or no longer schedules with it.
test('node-cron does not iterate over the seconds that a forward jump skipped', async () => {
  await startTestTicker();
  const task = [...cron.getTasks().values()].at(-1);
  expect(task).toHaveProperty('timeMatcher.getNextMatch', expect.any(Function));
  const onMissed = vi.fn();
  task?.on('execution:missed', onMissed);

  vi.setSystemTime(Date.now() + MINUTE_MS);
  await vi.advanceTimersByTimeAsync(1);
  // Only the tick that was pending at the jump is missed, instead of 60.
  expect(onMissed).toHaveBeenCalledTimes(1);
});

test.each([3650 * DAY_MS, -3650 * DAY_MS, 2500, -2500])(
  'ticks continue after the clock jumps by %i ms just before a tick',
  async (jumpMs) => {
    const { onTick, onJump } = await startTestTicker();
    vi.setSystemTime(Date.now() + jumpMs);
    await vi.advanceTimersByTimeAsync(1000);
    expect(onJump.mock.calls).toEqual([[jumpMs]]);

    onTick.mockClear();
    await vi.advanceTimersByTimeAsync(3000);
    expect(onTick).toHaveBeenCalledTimes(3);
  },
);
