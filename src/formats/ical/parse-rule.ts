import { createDomainError, type DomainError, isDomainError } from '../../lib/errors.ts';
import type { TimeError } from '../../time/errors.ts';
import { DAY_MS, fromFloatingMs, toFloatingMs } from '../../time/local-date-time.ts';
import { normalizeRule } from '../../time/normalize-rule.ts';
import { parseRule, type RecurrenceRule, WEEKDAY_CODES } from '../../time/rule.ts';
import { isOrdinalWeekday } from '../../time/rule-days.ts';
import { getFixedIntervalMs, getSubdailyStepMs, listRuleTimes, withRuleTimes } from '../../time/rule-times.ts';
import type { AnchoredRule, ExpansionBudget } from './expansion-budget.ts';
import { type CalendarTime, getAllDayDateMs, toFloatingMsInZone } from './items.ts';
import type { ZoneResolver } from './zone-resolver.ts';

/** Only `too_frequent` is reported separately. Every other error becomes the note `omitted_unsupported_rule`. */
export type CalendarRuleError = TimeError | DomainError<'unsupported_calendar_rule'>;

/** Converts a calendar's RRULE to an equivalent rule in Nudge's semantics, with any COUNT replaced by UNTIL. */
export function parseAnchoredRule(
  text: string,
  start: CalendarTime,
  utcResolver: ZoneResolver,
  budget: ExpansionBudget,
): AnchoredRule | CalendarRuleError {
  // Text before the first NAME=VALUE, and vendor parts, do not affect the times.
  const parts = text
    .toUpperCase()
    .replace(/^[^=]*;/, '')
    .split(';');
  const parsedRule = parseRule(parts.filter((part) => !/^\s*X-/.test(part)).join(';'), 'UTC');
  if (isDomainError(parsedRule)) return parsedRule;
  const startMs = start.floatingMs;
  const clearedTimes = start.isDateOnly ? { byHour: undefined, byMinute: undefined, bySecond: undefined } : {};
  const rule = applyCalendarSemantics({ ...parsedRule, ...clearedTimes }, start);
  if (isDomainError(rule)) return rule;

  if (rule.until && /UNTIL=[\d:T-]+Z/.test(text.toUpperCase()) && rule.until < '9900') {
    const end: CalendarTime = {
      floatingMs: toFloatingMs(rule.until),
      isDateOnly: false,
      isUtc: true,
      resolver: utcResolver,
    };
    rule.until = fromFloatingMs(start.isDateOnly ? getLastDayMs(end) : toFloatingMsInZone(start.resolver, end));
  }
  // Some programs write the year 9999 for "never".
  if (rule.until && rule.until > '9000') rule.until = undefined;
  const anchoredRule: AnchoredRule = { startMs, rule: { ...rule, count: undefined } };
  if (!rule.count) return anchoredRule;
  // DTSTART counts as the first occurrence, even if it does not match the rule.
  let [remainingCount, lastMs] = [rule.count - 1, startMs];
  for (const ms of budget.iterateTimes(anchoredRule, startMs + 1)) {
    if (remainingCount-- === 0) break;
    lastMs = ms;
  }
  return {
    startMs,
    rule: { ...anchoredRule.rule, until: lastMs < Date.UTC(9000, 0) ? fromFloatingMs(lastMs) : undefined },
  };
}

/** The UTC end of an all-day series is the first or the last second of its last day in some zone. */
function getLastDayMs(end: CalendarTime): number {
  const isLastSecond = end.floatingMs % 60_000 === 59_000;
  return isLastSecond ? getAllDayDateMs({ ...end, floatingMs: end.floatingMs + 1000 }) - DAY_MS : getAllDayDateMs(end);
}

function applyCalendarSemantics(parsedRule: RecurrenceRule, start: CalendarTime): RecurrenceRule | CalendarRuleError {
  const rule = rewriteSetPosition(parsedRule);
  const stepMs = getSubdailyStepMs(rule);
  if (!stepMs) return normalizeCalendarRule(rule, start.floatingMs);
  if (start.isDateOnly) return createDomainError('unsupported_calendar_rule');
  const isFixedInterval = getFixedIntervalMs(rule) !== null;
  // Such a rule would match different times on each day.
  if (DAY_MS % stepMs !== 0 && !isFixedInterval) return createDomainError('unsupported_calendar_rule');
  const normalized = normalizeCalendarRule(rule, start.floatingMs);
  if (isDomainError(normalized) || (isFixedInterval && start.resolver.listTransitions().length === 0))
    return normalized;
  // Calendars count hours in local time, whereas Nudge's fixed-interval rules count elapsed time.
  if (stepMs % DAY_MS === 0 && isFixedInterval) return { ...normalized, freq: 'DAILY', interval: stepMs / DAY_MS };
  return DAY_MS % stepMs === 0 ? withRuleTimes(normalized, listRuleTimes(normalized, start.floatingMs)) : normalized;
}

/** A calendar omits a month that lacks the rule's day, whereas Nudge's default is the month's last day. */
export function normalizeCalendarRule(rule: RecurrenceRule, startMs: number): RecurrenceRule | CalendarRuleError {
  const normalized = normalizeRule(rule, startMs);
  return !isDomainError(normalized) && normalized.skip && !rule.skip ? { ...rule, skip: 'OMIT' } : normalized;
}

/** Outlook writes the second Tuesday as BYDAY=TU;BYSETPOS=2, and the last day as the last of all seven weekdays. */
function rewriteSetPosition(rule: RecurrenceRule): RecurrenceRule {
  const { freq, bySetPos, byDay = [], byMonth } = rule;
  const isWithinOneMonth = freq === 'MONTHLY' || (freq === 'YEARLY' && byMonth?.length === 1);
  const hasOtherParts = rule.byMonthDay || rule.byYearDay || rule.byWeekNo || rule.byHour || rule.byMinute;
  if (!bySetPos || !isWithinOneMonth || hasOtherParts || byDay.some(isOrdinalWeekday)) return rule;
  if (bySetPos.some((position) => Math.abs(position) > 5)) return rule;
  if (byDay.length === WEEKDAY_CODES.length)
    return { ...rule, byDay: undefined, byMonthDay: bySetPos, bySetPos: undefined };
  if (byDay.length !== 1) return rule;
  return { ...rule, byDay: bySetPos.map((position) => `${position}${byDay[0]}`), bySetPos: undefined };
}
