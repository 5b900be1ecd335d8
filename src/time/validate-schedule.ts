import { z } from 'zod';
import { isDomainError } from '../lib/errors.ts';
import { memoize } from '../lib/memoize.ts';
import { getOffsetMs, toFloatingMs } from './local-date-time.ts';
import { parseRule } from './rule.ts';
import { type Schedule, scheduleSchema } from './schedule.ts';

// Checks of stored values that time arithmetic would throw or loop on. They run on every read, so they are memoized.

/** The first instant of the year 10000, which `LocalDateTime` cannot represent. */
const MAX_INSTANT_MS = Date.UTC(10_000, 0);

/** False if this process's zone data lacks `zone`. */
export const isKnownZone = memoize((zone): boolean => {
  try {
    return Number.isFinite(getOffsetMs(0, zone));
  } catch {
    return false;
  }
});

export const knownZoneSchema = z.string().refine(isKnownZone);

/** Checks only the format, so that it need not load the holiday library. */
export const isRegionCode = (region: string) => /^[A-Z]{2}(-|$)/.test(region);

const isValidRule = memoize((rule) => !isDomainError(parseRule(rule, 'UTC')));

const isLocalDateTime = (text: string) =>
  /^\d{4}-\d\d-\d\dT([01]\d|2[0-3]):\d\d:\d\d$/.test(text) && !Number.isNaN(toFloatingMs(text));

const isExcludedDate = (text: string) => isLocalDateTime(text.includes('T') ? text : `${text}T00:00:00`);

function findInvalidField(schedule: Schedule): string | null {
  if (schedule.zone !== null && !isKnownZone(schedule.zone)) return 'zone';
  if (schedule.kind === 'once') {
    if (schedule.localDateTime !== undefined && !isLocalDateTime(schedule.localDateTime)) return 'localDateTime';
    return Math.abs(schedule.atMs) < MAX_INSTANT_MS ? null : 'atMs';
  }
  if (!isValidRule(schedule.rule)) return 'rule';
  if (!isLocalDateTime(schedule.start)) return 'start';
  if (!schedule.excludedDates.every(isExcludedDate)) return 'excludedDates';
  return schedule.workingDays && !isRegionCode(schedule.workingDays.region) ? 'workingDays' : null;
}

/** A schedule whose occurrences this process can compute. */
export const computableScheduleSchema = scheduleSchema.check(({ value, issues }) => {
  const field = findInvalidField(value);
  if (field) issues.push({ code: 'custom', path: [field], input: value });
});
