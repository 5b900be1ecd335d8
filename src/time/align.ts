import { HOUR_MS, MINUTE_MS, toInstant } from './local-date-time.ts';
import { iterateOccurrences, type Schedule } from './schedule.ts';

// A stored instant was computed with the zone data of its time. These functions give its value under this process's.
// They are idempotent, and need no knowledge of the earlier data.

/** A change of a zone's rules shifts its offset by a multiple of the step, and in practice by at most the maximum. */
const MAX_SHIFT_MS = 3 * HOUR_MS;
const SHIFT_STEP_MS = 15 * MINUTE_MS;

/** Recomputes the instant of a one-time schedule that was given as a local time. Returns any other unchanged. */
export function alignSchedule(schedule: Schedule): Schedule {
  if (schedule.kind === 'repeat' || !schedule.localDateTime || !schedule.zone) return schedule;
  const atMs = toInstant(schedule.localDateTime, schedule.zone);
  return atMs === schedule.atMs ? schedule : { ...schedule, atMs };
}

/**
 * Returns the occurrence that `dueAt` was computed for: the nearest one that a change of offset can explain, or `dueAt`
 * itself if there is none. Of two at the same distance it is the later, because the earlier may have been delivered.
 */
export function alignDueTime(schedule: Schedule, dueAt: number): number {
  if (schedule.kind === 'once') return dueAt;
  const findShiftedOccurrence = (fromMs: number, toMs: number) =>
    iterateOccurrences(schedule, fromMs - 1).find((atMs) => atMs > toMs || (atMs - dueAt) % SHIFT_STEP_MS === 0) ??
    Number.POSITIVE_INFINITY;
  const laterMs = findShiftedOccurrence(dueAt, dueAt + MAX_SHIFT_MS);
  if (laterMs === dueAt) return dueAt;
  let nearestMs = laterMs <= dueAt + MAX_SHIFT_MS ? laterMs : null;
  for (const atMs of iterateOccurrences(schedule, dueAt - MAX_SHIFT_MS - 1)) {
    if (atMs >= dueAt) break;
    const isNearer = nearestMs === null || dueAt - atMs < Math.abs(nearestMs - dueAt);
    if (isNearer && (dueAt - atMs) % SHIFT_STEP_MS === 0) nearestMs = atMs;
  }
  return nearestMs ?? dueAt;
}
