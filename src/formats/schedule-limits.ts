import { createDomainError, isDomainError } from '../lib/errors.ts';
import { DAY_MS, toFloatingMs } from '../time/local-date-time.ts';
import { normalizeRule } from '../time/normalize-rule.ts';
import { findRegion } from '../time/regions.ts';
import { parseRule, serializeRule } from '../time/rule.ts';
import { getFixedIntervalMs } from '../time/rule-times.ts';
import type { RecurringSchedule } from '../time/schedule.ts';
import type { ImportedScheduleError } from './diagnostics.ts';

const MAX_COUNTED_YEARS = 20;

/**
 * Rejects a COUNT of working days that starts more than `MAX_COUNTED_YEARS` before `untilMs`. Finding where it ends
 * takes the holidays of every year since its start, and some regions' take 100 ms per year to compute.
 */
export function checkWorkingDayCountSpan(
  { start, rule, workingDays }: { start: string; rule: string; workingDays?: unknown },
  untilMs: number,
): ImportedScheduleError | null {
  if (!workingDays || !/COUNT/i.test(rule)) return null;
  if (untilMs - toFloatingMs(start) < MAX_COUNTED_YEARS * 366 * DAY_MS) return null;
  return createDomainError('working_day_count_too_long', { maxYears: MAX_COUNTED_YEARS });
}

/** Applies the checks for setting a recurrence to one from a file, because the scheduler relies on them. */
export function validateImportedRecurrence(schedule: RecurringSchedule): RecurringSchedule | ImportedScheduleError {
  const parsedRule = parseRule(schedule.rule, schedule.zone);
  const rule = isDomainError(parsedRule) ? parsedRule : normalizeRule(parsedRule, toFloatingMs(schedule.start));
  if (isDomainError(rule)) return rule;
  const { workingDays } = schedule;
  if (workingDays && findRegion(workingDays.region) !== workingDays.region)
    return createDomainError('imported_region_unknown');
  if (workingDays && getFixedIntervalMs(rule)) return createDomainError('imported_rule_requires_weekdays');
  return { ...schedule, rule: serializeRule(rule) };
}
