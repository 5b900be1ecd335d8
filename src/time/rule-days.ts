import { RRuleTemporal } from 'rrule-temporal';
import { memoize } from '../lib/memoize.ts';
import { DAY_MS, fromFloatingMs, getStartOfDay } from './local-date-time.ts';
import { type RecurrenceRule, selectSetPositions, sortUnique, WEEKDAY_CODES } from './rule.ts';

// All times in this file are floating, and a day is its midnight.

/** The rarest plausible matches, such as 29 February on a Monday, are at most 40 years apart. */
const SEARCH_YEARS = 100;
/** A date can be a non-working day in four consecutive years. Holidays are slow to compute, so the limit is close to that. */
const MAX_YEARS_WITHOUT_MATCH = 8;
const LAST_YEAR = 9998;

/** Keyed by the rule parts that `computeDayOffsets` reads. Most reminders share a few such keys. */
const getDayOffsetCache = memoize(() => new Map<string, number[]>());

/** True if `rule` takes its day of the week, month or year from its start. */
export function hasImplicitDay(rule: RecurrenceRule): boolean {
  return ['WEEKLY', 'MONTHLY', 'YEARLY'].includes(rule.freq) && !(rule.byDay || rule.byMonthDay || rule.byYearDay);
}

/** Returns an equivalent rule in which the day implied by `startMs` is explicit. */
export function withExplicitDays(rule: RecurrenceRule, startMs: number): RecurrenceRule {
  if (!hasImplicitDay(rule)) return rule;
  const start = new Date(startMs);
  if (rule.freq === 'WEEKLY' || rule.byWeekNo) return { ...rule, byDay: [WEEKDAY_CODES[start.getUTCDay()] ?? ''] };
  const byMonth = rule.byMonth ?? (rule.freq === 'YEARLY' ? [start.getUTCMonth() + 1] : undefined);
  return { ...rule, byMonth, byMonthDay: [start.getUTCDate()] };
}

/**
 * Yields the days of a rule that starts at `startMs`, from the day of `fromMs` on, ignoring COUNT and UNTIL.
 * Days that `isIncluded` rejects are removed before BYSETPOS is applied.
 *
 * Days are computed for one window (a month or a year) at a time, and cached by the window's first weekday and length.
 * The cost is therefore bounded however old `startMs` is, even if the rule never matches.
 */
export function* iterateRuleDays(
  originalRule: RecurrenceRule,
  startMs: number,
  fromMs: number,
  isIncluded?: (day: number) => boolean,
): Generator<number, undefined> {
  const rule = withExplicitDays(originalRule, startMs);
  const firstDay = getStartOfDay(Math.max(startMs, fromMs));
  const firstPeriod = getPeriodIndex(rule, startMs);
  const windowMonths = requiresYearWindow(rule) ? 12 : 1;
  const { byMonth, byDay, byMonthDay, byWeekNo, byYearDay, wkst, skip } = rule;
  const offsetsByShape = getDayOffsetCache(
    JSON.stringify([windowMonths === 12 && [byMonth], byDay, byMonthDay, byWeekNo, byYearDay, wkst, skip]),
  );
  const yearsWithoutMatch = new Set<number>();
  let lastMonth = getMonthIndex(firstDay) + SEARCH_YEARS * 12;
  for (
    let month = getMonthIndex(firstDay) - (getMonthIndex(firstDay) % windowMonths);
    month <= lastMonth;
    month += windowMonths
  ) {
    if (month >= LAST_YEAR * 12 || yearsWithoutMatch.size > MAX_YEARS_WITHOUT_MATCH) return;
    if (windowMonths === 1 && rule.byMonth && !rule.byMonth.includes((month % 12) + 1)) continue;
    const [windowStartMs, windowEndMs] = [getStartOfMonth(month), getStartOfMonth(month + windowMonths)];
    if (rule.freq === 'YEARLY' && (getPeriodIndex(rule, windowStartMs) - firstPeriod) % rule.interval !== 0) continue;
    // Week numbers also depend on the length of the previous year.
    const shape = `${new Date(windowStartMs).getUTCDay()} ${windowEndMs - windowStartMs} ${rule.byWeekNo && windowStartMs - getStartOfMonth(month - 12)}`;
    const offsets = offsetsByShape.getOrInsertComputed(shape, () =>
      computeDayOffsets(rule, windowStartMs, windowEndMs),
    );
    const days = offsets
      .map((offsetMs) => windowStartMs + offsetMs)
      .filter((day) => (getPeriodIndex(rule, day) - firstPeriod) % rule.interval === 0);
    if (isIncluded && days.length > 0) yearsWithoutMatch.add(Math.floor(month / 12));
    // BYSETPOS is applied here because rrule-temporal can search for 30 s past `until` when it selects nothing.
    for (const day of selectSetPositions(
      isIncluded ? days.filter(isIncluded) : days,
      rule.freq === 'DAILY' ? undefined : rule.bySetPos,
    )) {
      if (day < firstDay) continue;
      yearsWithoutMatch.clear();
      lastMonth = month + SEARCH_YEARS * 12;
      yield day;
    }
  }
}

/** True if the rule numbers days or weeks within the year, so that it cannot be expanded one month at a time. */
function requiresYearWindow({ freq, byWeekNo, byYearDay, bySetPos, byMonth, byDay }: RecurrenceRule): boolean {
  if (freq !== 'YEARLY') return false;
  return Boolean(
    byWeekNo || byYearDay || (byMonth?.length !== 1 && bySetPos) || (!byMonth && byDay?.some(isOrdinalWeekday)),
  );
}

export function isOrdinalWeekday(day: string): boolean {
  return day.length > 2;
}

/** Returns the matching days of one window as offsets from `windowStartMs`, ignoring INTERVAL and BYSETPOS. */
function computeDayOffsets(rule: RecurrenceRule, windowStartMs: number, windowEndMs: number): number[] {
  const { byWeekNo, byYearDay, wkst } = rule;
  const dayCount = (windowEndMs - windowStartMs) / DAY_MS;
  const byMonthDay = rule.byMonthDay?.map((day) => (rule.skip === 'BACKWARD' ? Math.min(day, dayCount) : day));
  if (!requiresYearWindow(rule)) return computeMonthDayOffsets({ ...rule, byMonthDay }, windowStartMs, dayCount);
  const toUtcDateTime = (floatingMs: number) => ({
    timeZoneId: 'UTC',
    toString: () => `${fromFloatingMs(floatingMs)}+00:00[UTC]`,
  });
  const days = new RRuleTemporal({
    freq: 'YEARLY',
    // The first days of January can belong to the last week of the previous year.
    dtstart: toUtcDateTime(byWeekNo ? windowStartMs - 7 * DAY_MS : windowStartMs),
    until: toUtcDateTime(windowEndMs - 1000),
    byMonth: rule.byMonth,
    byDay: rule.byDay ?? (byMonthDay || byYearDay ? undefined : WEEKDAY_CODES),
    byMonthDay,
    byWeekNo,
    byYearDay,
    wkst,
  })
    .all()
    .map((day) => day.epochMilliseconds - windowStartMs)
    .filter((offsetMs) => offsetMs >= 0);
  return sortUnique(days);
}

/** The fast path for nearly every rule. Calling rrule-temporal here would dominate the import of a large calendar. */
function computeMonthDayOffsets(
  { byDay, byMonthDay }: RecurrenceRule,
  windowStartMs: number,
  dayCount: number,
): number[] {
  const firstWeekday = new Date(windowStartMs).getUTCDay();
  const offsets: number[] = [];
  for (let day = 1; day <= dayCount; day++) {
    const dayFromEnd = day - dayCount - 1;
    if (byMonthDay && !byMonthDay.includes(day) && !byMonthDay.includes(dayFromEnd)) continue;
    const weekday = WEEKDAY_CODES[(firstWeekday + day - 1) % 7];
    const matchingCodes = [weekday, `${Math.ceil(day / 7)}${weekday}`, `${Math.floor(dayFromEnd / 7)}${weekday}`];
    if (byDay?.some((code) => matchingCodes.includes(code)) ?? true) offsets.push((day - 1) * DAY_MS);
  }
  return offsets;
}

/** Returns the index of the day, week, month or year that contains `floatingMs`, in the unit that INTERVAL counts. */
function getPeriodIndex(rule: RecurrenceRule, floatingMs: number): number {
  const day = Math.floor(floatingMs / DAY_MS);
  switch (rule.freq) {
    case 'MINUTELY':
    case 'HOURLY':
      return 0;
    case 'DAILY':
      return day;
    case 'WEEKLY':
      // Epoch day 0 was a Thursday.
      return Math.floor((day + 4 - WEEKDAY_CODES.indexOf(rule.wkst ?? 'MO')) / 7);
    case 'MONTHLY':
      return getMonthIndex(floatingMs);
    case 'YEARLY':
      return new Date(floatingMs).getUTCFullYear();
  }
}

function getMonthIndex(floatingMs: number): number {
  const date = new Date(floatingMs);
  return date.getUTCFullYear() * 12 + date.getUTCMonth();
}

function getStartOfMonth(month: number): number {
  return Date.UTC(Math.floor(month / 12), month % 12);
}
