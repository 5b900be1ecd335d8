import { createDomainError, isDomainError } from '../lib/errors.ts';
import type { TimeError } from './errors.ts';
import { DAY_MS, getTimeOfDayMs, HOUR_MS, MINUTE_MS, parseTimeOfDay } from './local-date-time.ts';
import { type RecurrenceRule, selectSetPositions, sortUnique } from './rule.ts';
import { isOrdinalWeekday } from './rule-days.ts';

// A time of day is the number of milliseconds after local midnight.

/** Returns the step of an hourly or minutely rule, or null for any other frequency. */
export function getSubdailyStepMs({ freq, interval }: RecurrenceRule): number | null {
  if (freq === 'HOURLY') return interval * HOUR_MS;
  return freq === 'MINUTELY' ? interval * MINUTE_MS : null;
}

/** Returns the step of an hourly or minutely rule without BY parts, which counts exact time. Null for any other rule. */
export function getFixedIntervalMs(rule: RecurrenceRule): number | null {
  const { byMonth, byMonthDay, byDay, byHour, byMinute, byTime } = rule;
  return byMonth || byMonthDay || byDay || byHour || byMinute || byTime ? null : getSubdailyStepMs(rule);
}

const getHour = (timeMs: number) => Math.floor(timeMs / HOUR_MS);
const getMinute = (timeMs: number) => Math.floor(timeMs / MINUTE_MS) % 60;
const createRange = (length: number) => Array.from({ length }, (_, index) => index);

/** Lists the times of day of a rule that follows local time. They are the same on each of its days. */
export function listRuleTimes(rule: RecurrenceRule, startMs: number): number[] {
  const startTimeMs = getTimeOfDayMs(startMs);
  const hours = rule.byHour ?? (getSubdailyStepMs(rule) ? createRange(24) : [getHour(startTimeMs)]);
  const minutes = rule.byMinute ?? (rule.freq === 'MINUTELY' ? createRange(60) : [getMinute(startTimeMs)]);
  const secondMs = rule.bySecond ? (rule.bySecond[0] ?? 0) * 1000 : startTimeMs % MINUTE_MS;
  const times = hours.flatMap((hour) => minutes.map((minute) => hour * HOUR_MS + minute * MINUTE_MS + secondMs));
  if (getSubdailyStepMs(rule)) {
    const unitMs = rule.freq === 'HOURLY' ? HOUR_MS : MINUTE_MS;
    return times.filter(
      (timeMs) => (Math.floor(timeMs / unitMs) - Math.floor(startTimeMs / unitMs)) % rule.interval === 0,
    );
  }
  return rule.freq === 'DAILY' ? selectSetPositions(times, rule.bySetPos) : times;
}

/** Returns a rule with the same days that takes its time of day from its start. */
export function removeRuleTimes(rule: RecurrenceRule): RecurrenceRule {
  const dayRule = { ...rule, byHour: undefined, byMinute: undefined, bySecond: undefined, byTime: undefined };
  return getSubdailyStepMs(rule) || rule.freq === 'DAILY'
    ? { ...dayRule, freq: 'DAILY', interval: getSubdailyStepMs(rule) ? 1 : rule.interval, bySetPos: undefined }
    : dayRule;
}

/**
 * Returns a rule with the same days and exactly `times`, in RFC 5545 parts. BYHOUR and BYMINUTE form a Cartesian
 * product; if that contains other times too, a daily BYSETPOS selects from it.
 */
export function withRuleTimes(rule: RecurrenceRule, times: number[]): RecurrenceRule | TimeError {
  const grid = {
    ...removeRuleTimes(rule),
    byHour: sortUnique(times.map(getHour)),
    byMinute: sortUnique(times.map(getMinute)),
  };
  if (grid.byHour.length * grid.byMinute.length === times.length) return grid;
  const bySetPos = times.map(
    (timeMs) =>
      grid.byHour.indexOf(getHour(timeMs)) * grid.byMinute.length + grid.byMinute.indexOf(getMinute(timeMs)) + 1,
  );
  const dependsOnPeriod =
    grid.interval > 1 ||
    grid.skip === 'BACKWARD' ||
    grid.bySetPos ||
    grid.byWeekNo ||
    grid.byYearDay ||
    grid.byDay?.some(isOrdinalWeekday);
  if ((grid.freq !== 'DAILY' && dependsOnPeriod) || bySetPos.some((position) => position > 366)) {
    return createDomainError('rule_times_not_representable');
  }
  return { ...grid, freq: 'DAILY', bySetPos };
}

/** Parses BYTIME: a list of times or, for an hourly or minutely rule, of ranges with inclusive ends. */
export function parseByTime(rule: RecurrenceRule, byTime: string): number[] | TimeError {
  const times = new Set<number>();
  for (const item of new Set(byTime.split(','))) {
    const itemTimes = parseByTimeItem(item, getSubdailyStepMs(rule));
    if (isDomainError(itemTimes)) return itemTimes;
    for (const timeMs of itemTimes) times.add(timeMs);
    // With this many times, two are under 5 minutes apart, so `normalizeRule` rejects the rule.
    if (times.size > DAY_MS / MINUTE_MS / 5) break;
  }
  return sortUnique([...times]);
}

function parseByTimeItem(item: string, stepMs: number | null): number[] | TimeError {
  const [startMs = Number.NaN, endMs, extra] = item.split('-').map(parseTimeOfDay);
  if (startMs >= 0 && endMs === undefined) return [startMs];
  if (startMs >= 0 && endMs !== undefined && endMs >= 0 && stepMs && extra === undefined) {
    const lengthMs = (endMs - startMs + DAY_MS) % DAY_MS;
    return createRange(Math.floor(lengthMs / stepMs) + 1).map((index) => (startMs + index * stepMs) % DAY_MS);
  }
  return createDomainError('rule_bad_times');
}
