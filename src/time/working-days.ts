import { z } from 'zod';
import { createDomainError, isDomainError } from '../lib/errors.ts';
import { addDuration } from './duration.ts';
import { createZoneUnknownError, type TimeError } from './errors.ts';
import { isWorkingDay } from './holidays.ts';
import { DAY_MS, getOffsetMs, getStartOfDay } from './local-date-time.ts';
import { findCountryByZone, findRegion } from './regions.ts';
import type { RecurrenceRule } from './rule.ts';
import { iterateRuleDays } from './rule-days.ts';

/** How to handle a time on a non-working day: omit it, or move it to the next or the previous working day. */
export const WORKING_DAYS_MODES = ['only', 'next', 'previous'] as const;

export const workingDaysSchema = z.object({
  mode: z.enum(WORKING_DAYS_MODES),
  /** The region whose weekends and public holidays apply, such as US or DE-BY. */
  region: z.string(),
});
export type WorkingDays = z.infer<typeof workingDaysSchema>;

interface RegionContext {
  zone: string | null;
  region?: string | null;
}

/** About ten years. Holidays must be computed for every year in the range. */
const MAX_WORKING_DAY_COUNT = 2600;

/** Returns the same local time `count` working days later, or earlier if negative. The day of `atMs` is not counted. */
export function addWorkingDays(atMs: number, count: number, context: RegionContext): number | TimeError {
  if (!Number.isInteger(count)) return createDomainError('fractional_working_days');
  if (Math.abs(count) > MAX_WORKING_DAY_COUNT)
    return createDomainError('too_many_working_days', { maxCount: MAX_WORKING_DAY_COUNT });
  if (!context.zone) return createZoneUnknownError();
  const region = resolveRegion(context);
  if (isDomainError(region)) return region;
  const startDay = getStartOfDay(atMs + getOffsetMs(atMs, context.zone));
  let day = startDay;
  for (let remainingCount = Math.abs(count); remainingCount > 0; remainingCount--) {
    day = adjustToWorkingDay(day + Math.sign(count) * DAY_MS, { mode: count > 0 ? 'next' : 'previous', region });
  }
  const resultMs = addDuration(atMs, { days: (day - startDay) / DAY_MS }, context.zone);
  return Number.isNaN(resultMs) ? createDomainError('too_far') : resultMs;
}

/** Combines `mode` with the region of `context`. Returns undefined if `mode` allows any day. */
export function resolveWorkingDays(
  mode: WorkingDays['mode'] | 'any' | undefined,
  context: RegionContext,
): WorkingDays | undefined | TimeError {
  if (!mode || mode === 'any') return undefined;
  if (!context.zone) return createZoneUnknownError();
  const region = resolveRegion(context);
  return isDomainError(region) ? region : { mode, region };
}

function resolveRegion({ region, zone }: RegionContext): string | TimeError {
  if (region) return findRegion(region) ?? createDomainError('region_unknown');
  return (zone && findCountryByZone(zone)) || createDomainError('region_required');
}

/** Returns `day` if it is a working day; otherwise the nearest one before it (mode `previous`) or after it. */
export function adjustToWorkingDay(day: number, { mode, region }: WorkingDays): number {
  let workingDay = day;
  while (!isWorkingDay(workingDay, region)) workingDay += mode === 'previous' ? -DAY_MS : DAY_MS;
  return workingDay;
}

/** Returns the earliest day whose occurrence is on or after `day` once it is adjusted. */
export function getEarliestUnadjustedDay(day: number, workingDays: WorkingDays | undefined): number {
  return workingDays?.mode === 'next'
    ? adjustToWorkingDay(day - DAY_MS, { ...workingDays, mode: 'previous' }) + DAY_MS
    : day;
}

/** Yields the days of `rule`, without the non-working days in mode `only`. Modes `next` and `previous` are not applied. */
export function iterateUnadjustedDays(
  rule: RecurrenceRule,
  startMs: number,
  fromMs: number,
  workingDays: WorkingDays | undefined,
) {
  return iterateRuleDays(
    rule,
    startMs,
    fromMs,
    workingDays?.mode === 'only' ? (day) => isWorkingDay(day, workingDays.region) : undefined,
  );
}

/** Yields the adjusted days of `rule`, strictly increasing. `ruleDay` is the first unadjusted day that maps to `day`. */
export function* iterateDueDays(
  rule: RecurrenceRule,
  startMs: number,
  fromMs: number,
  workingDays: WorkingDays | undefined,
): Generator<{ day: number; ruleDay: number }, undefined> {
  const fromDay = getEarliestUnadjustedDay(getStartOfDay(Math.max(startMs, fromMs)), workingDays);
  let previousDay: number | undefined;
  for (const ruleDay of iterateUnadjustedDays(rule, startMs, fromDay, workingDays)) {
    const day = workingDays ? adjustToWorkingDay(ruleDay, workingDays) : ruleDay;
    if (day !== previousDay) yield { day, ruleDay };
    previousDay = day;
  }
}
