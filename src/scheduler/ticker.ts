import cron, { type ScheduledTask } from 'node-cron';

/** A larger change of the offset between the wall clock and the monotonic clock counts as a jump. */
const MAX_CLOCK_DRIFT_MS = 1500;
const TICK_INTERVAL_MS = 1000;

/**
 * After a suspend or a forward jump, node-cron iterates over every missed second, synchronously and before it calls any
 * hook. No option disables that, so this wraps its private `timeMatcher` to skip to the present. `package.json` pins
 * the exact version, and the ticker's test fails if the field changes.
 */
function scheduleEverySecond(onTick: () => void): ScheduledTask {
  const task = cron.schedule('* * * * * *', onTick, { timezone: 'UTC', suppressMissedWarning: true });
  const { timeMatcher } = task as unknown as { timeMatcher: { getNextMatch(after: Date): Date } };
  const getNextMatch = timeMatcher.getNextMatch.bind(timeMatcher);
  timeMatcher.getNextMatch = (after) =>
    getNextMatch(new Date(Math.max(after.getTime(), Date.now() - TICK_INTERVAL_MS)));
  return task;
}

const getClockOffsetMs = () => Date.now() - performance.now();

/** Calls `onTick` on every whole second, and `onJump` when the wall clock jumps. Returns the function that stops it. */
export function startTicker(onTick: () => void, onJump: (jumpMs: number) => void): () => void {
  let task = scheduleEverySecond(onTick);
  let lastOffsetMs = getClockOffsetMs();

  // After a backward jump, node-cron would wait until the clock reaches its earlier reading, so the task is replaced.
  const jumpDetector = setInterval(() => {
    const jumpMs = getClockOffsetMs() - lastOffsetMs;
    lastOffsetMs += jumpMs;
    if (Math.abs(jumpMs) <= MAX_CLOCK_DRIFT_MS) return;
    void task.destroy();
    task = scheduleEverySecond(onTick);
    onJump(jumpMs);
  }, TICK_INTERVAL_MS);

  return () => {
    clearInterval(jumpDetector);
    void task.destroy();
  };
}
