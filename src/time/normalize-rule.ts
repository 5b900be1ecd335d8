import { createDomainError, isDomainError } from '../lib/errors.ts';
import type { TimeError } from './errors.ts';
import { DAY_MS, getTimeOfDayMs, HOUR_MS, MINUTE_MS } from './local-date-time.ts';
import type { RecurrenceRule } from './rule.ts';
import { isOrdinalWeekday, withExplicitDays } from './rule-days.ts';
import { getFixedIntervalMs, getSubdailyStepMs, listRuleTimes, parseByTime, withRuleTimes } from './rule-times.ts';

const MIN_GAP_MS = 5 * MINUTE_MS;
/** Allows every odd week number. Longer lists are slow to expand. */
const MAX_LIST_LENGTH = 27;

/** Validates `requestedRule` and returns the equivalent rule to store. `anchorMs` is its start, in floating time. */
export function normalizeRule(requestedRule: RecurrenceRule, anchorMs: number): RecurrenceRule | TimeError {
  const error = validateRuleParts(requestedRule);
  if (error) return error;
  const stepMs = getFixedIntervalMs(requestedRule);
  if (stepMs)
    return stepMs < MIN_GAP_MS ? createDomainError('too_frequent') : { ...requestedRule, bySecond: undefined };

  const rule = normalizeTimes(withMonthEndClamping(requestedRule, anchorMs), anchorMs);
  if (isDomainError(rule)) return rule;
  const times = listRuleTimes(rule, anchorMs);
  if (times.length === 0) return createDomainError('impossible_rule');
  if (hasShortGap(times)) return createDomainError('too_frequent');
  if (rule.bySetPos && rule.freq !== 'DAILY' && times.length > 1) {
    return createDomainError('rule_set_position_with_multiple_times');
  }
  return rule;
}

/** Returns an error for the first combination of rule parts that is not supported. */
function validateRuleParts(rule: RecurrenceRule): TimeError | null {
  const { freq, byDay = [], byMonthDay, byWeekNo, byYearDay, bySetPos } = rule;
  const ordinalCount = byDay.filter(isOrdinalWeekday).length;
  if ((byWeekNo || byYearDay) && freq !== 'YEARLY') return createDomainError('rule_requires_yearly');
  if ([byWeekNo, byYearDay, byMonthDay, ordinalCount].filter(Boolean).length > 1) {
    return createDomainError('rule_conflicting_day_numbering');
  }
  if ((byWeekNo || byYearDay) && (bySetPos || rule.byMonth)) {
    return createDomainError('rule_overspecified_year_days');
  }
  if (Math.max(byDay.length, byWeekNo?.length ?? 0, byYearDay?.length ?? 0) > MAX_LIST_LENGTH) {
    return createDomainError('rule_list_too_long', { maxLength: MAX_LIST_LENGTH });
  }
  if (ordinalCount && freq !== 'MONTHLY' && freq !== 'YEARLY') {
    return createDomainError('rule_ordinal_weekday_without_month');
  }
  if (ordinalCount && ordinalCount < byDay.length) return createDomainError('rule_mixed_ordinal_weekdays');
  if (byMonthDay && freq === 'WEEKLY') return createDomainError('rule_weekly_with_month_day');
  if (bySetPos && (freq === 'WEEKLY' || getSubdailyStepMs(rule))) {
    return createDomainError('rule_set_position_unsupported', { frequency: freq });
  }
  if (rule.skip === 'BACKWARD' && !canClampToMonthEnd(rule)) return createDomainError('rule_skip_unsupported');
  if (rule.byTime !== undefined && (rule.byHour || rule.byMinute)) return createDomainError('rule_conflicting_times');
  return rule.bySecond && rule.bySecond.length > 1 ? createDomainError('rule_multiple_seconds') : null;
}

function canClampToMonthEnd({ freq, byDay, bySetPos, byWeekNo, byYearDay }: RecurrenceRule): boolean {
  return (freq === 'MONTHLY' || freq === 'YEARLY') && !(byDay || bySetPos || byWeekNo || byYearDay);
}

/**
 * RFC 5545 omits a month that has no 31st, but users mean its last day. Adds SKIP=BACKWARD, unless the day exists in
 * none of the rule's months.
 */
function withMonthEndClamping(rule: RecurrenceRule, anchorMs: number): RecurrenceRule {
  if (rule.skip === 'OMIT' || !canClampToMonthEnd(rule)) return rule;
  const explicitRule = withExplicitDays(rule, anchorMs);
  const listMonthLengths = (year: number) =>
    explicitRule.byMonth?.map((month) => new Date(Date.UTC(year, month, 0)).getUTCDate()) ?? [28, 31];
  const [minLength, maxLength] = [Math.min(...listMonthLengths(2001)), Math.max(...listMonthLengths(2000))];
  const days = explicitRule.byMonthDay ?? [];
  return days.some((day) => day > minLength) && days.some((day) => day <= maxLength)
    ? { ...explicitRule, skip: 'BACKWARD' }
    : rule;
}

/** Returns a rule without BYTIME that has the same times on each of its days. */
function normalizeTimes(rule: RecurrenceRule, anchorMs: number): RecurrenceRule | TimeError {
  if (rule.byTime !== undefined) {
    const times = parseByTime(rule, rule.byTime);
    if (isDomainError(times)) return times;
    if (hasShortGap(times)) return createDomainError('too_frequent');
    return withRuleTimes(times.length > 1 ? withExplicitDays(rule, anchorMs) : rule, times);
  }
  const stepMs = getSubdailyStepMs(rule);
  if (!stepMs || DAY_MS % stepMs === 0) return rule;
  if (stepMs < MIN_GAP_MS) return createDomainError('too_frequent');
  if (!rule.byHour || stepMs > DAY_MS) return createDomainError('rule_interval_drifts');
  // "Every 50 minutes from 9" restarts at the first hour on each day.
  return withRuleTimes(
    rule,
    listRuleTimes(rule, (rule.byHour[0] ?? 0) * HOUR_MS + (getTimeOfDayMs(anchorMs) % HOUR_MS)),
  );
}

function hasShortGap(times: number[]): boolean {
  return times.some((timeMs, index) => (times[index + 1] ?? (times[0] ?? 0) + DAY_MS) - timeMs < MIN_GAP_MS);
}
