import { setTimeout as sleep } from 'node:timers/promises';
import { shiftClock } from '../harness/clock.js';

/** The minimum interval that Nudge allows between two nags or two occurrences. */
export const STEP_MS = 5 * 60_000;

/** Time for the fakes to read what a killed process had already sent. */
const SOCKET_FLUSH_MS = 100;

/** One clock for the checks, the fakes and Nudge. It jumps only while no Nudge process runs, so they never disagree. */
export function createSharedClock() {
  const clock = shiftClock();
  let phaseStartMs = Date.now();
  const counters = { jumps: 0, long: 0 };
  return {
    counters,
    /** The Node arguments that start a process on this clock. */
    nodeArgs: () => ['--import', new URL(`../harness/shifted-clock.js?aheadMs=${clock.aheadMs}`, import.meta.url).href],
    /**
     * Advances to `steps` steps after the previous jump's target. After one step, everything delivered since then becomes
     * due again, second by second, between the kills. After more steps, occurrences are missed.
     */
    async jump(steps: number) {
      await sleep(SOCKET_FLUSH_MS);
      phaseStartMs = Math.max(Date.now(), phaseStartMs + steps * STEP_MS);
      clock.aheadMs += phaseStartMs - Date.now();
      counters.jumps++;
      if (steps > 1) counters.long++;
    },
  };
}
