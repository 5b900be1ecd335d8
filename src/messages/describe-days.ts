import type { Locale } from '../chat/locale.ts';
import { MONDAY_FIRST_CODES, type RecurrenceRule, WEEKDAY_CODES } from '../time/rule.ts';
import { isOrdinalWeekday } from '../time/rule-days.ts';
import { formatMessage } from './format.ts';
import { formatAlternatives, formatList, formatMonthName } from './format-values.ts';

/** A daily or slower rule with explicit days. */
export interface DayRule extends RecurrenceRule {
  /** BYDAY lists all seven days, and they stand for "working day" instead of "day". */
  countsWorkingDays?: boolean;
}

export interface DaysDescription {
  /** The form that starts a description: "every Friday". */
  text: string;
  /** The form that follows a range of times without a comma, if there is one: "on Fridays". */
  adverbial?: string;
  /** The rule matches every day, so that a range of times needs no mention of days. */
  isEveryDay?: boolean;
}

/** Describes the days of `rule`: "every other Friday", "on the 1st of each month". */
export function describeDays(locale: Locale, rule: DayRule): DaysDescription {
  const { freq, interval, byDay, byMonth, byMonthDay, bySetPos } = rule;
  if (freq === 'WEEKLY' && interval > 1) return { text: describeWeekCycle(locale, rule) };
  if (freq === 'DAILY' && interval > 1) return { text: describeDayCycle(locale, rule) };

  const hasOrdinals = byDay?.some(isOrdinalWeekday);
  if (!(byMonthDay || rule.byYearDay || rule.byWeekNo || bySetPos || hasOrdinals))
    return describeWeekdays(locale, rule);
  if (freq === 'YEARLY' && (byMonth || !byMonthDay || bySetPos || hasOrdinals)) {
    const text = formatMessage(locale, 'days.yearly', { interval, day: describeDayOfYear(locale, rule) });
    return { text: appendMonthEndNote(locale, rule, text) };
  }
  const parameters = { day: describeDayOfMonth(locale, rule), ...getMonthParameters(locale, rule) };
  if (interval > 1) {
    const text =
      freq === 'YEARLY'
        ? formatMessage(locale, 'days.monthly_in_year_cycle', { interval, day: parameters.day })
        : formatMessage(locale, 'days.month_cycle', { interval, ...parameters });
    return { text: appendMonthEndNote(locale, rule, text) };
  }
  if (byDay?.length === 1 && byMonthDay?.length === 1 && !bySetPos && !hasOrdinals) {
    return { text: formatMessage(locale, 'days.weekday_on_date', parameters) };
  }
  const text = appendMonthEndNote(locale, rule, formatMessage(locale, 'days.monthly', parameters));
  return { text, adverbial: text };
}

/** Describes a rule that selects its days only by weekday and month. */
function describeWeekdays(locale: Locale, rule: DayRule): DaysDescription {
  const { freq, interval } = rule;
  const monthParameters = getMonthParameters(locale, rule);
  const parameters = { weekdays: formatWeekdays(locale, rule), ...monthParameters };
  if (interval > 1) {
    const key = freq === 'YEARLY' ? 'days.weekdays_in_year_cycle' : 'days.weekdays_in_month_cycle';
    return { text: formatMessage(locale, key, { interval, ...parameters }) };
  }
  const text = formatMessage(locale, 'days.weekdays', parameters);
  if (rule.countsWorkingDays) return { text };
  if (getWeekdaySet(rule) !== 'all') {
    const weekdays = formatPluralWeekdays(locale, rule);
    return { text, adverbial: formatMessage(locale, 'days.on_weekdays', { weekdays, ...monthParameters }) };
  }
  if (!monthParameters.hasMonths) return { text, isEveryDay: true };
  return { text, adverbial: formatMessage(locale, 'days.in_months', monthParameters) };
}

function describeWeekCycle(locale: Locale, rule: DayRule): string {
  const { interval, byDay } = rule;
  const monthParameters = getMonthParameters(locale, rule);
  if (interval === 2 && byDay?.length === 1) {
    return formatMessage(locale, 'days.alternate_weekday', {
      weekday: formatWeekdays(locale, rule),
      ...monthParameters,
    });
  }
  const weekdays = formatPluralWeekdays(locale, rule);
  return formatMessage(locale, 'days.week_cycle', { interval, weekdays, ...monthParameters });
}

function describeDayCycle(locale: Locale, rule: DayRule): string {
  const parameters = { interval: rule.interval, ...getMonthParameters(locale, rule) };
  if (rule.byMonthDay) {
    return formatMessage(locale, 'days.day_cycle_on_date', { day: describeDayOfMonth(locale, rule), ...parameters });
  }
  if (!rule.byDay) return formatMessage(locale, 'days.day_cycle', parameters);
  const weekdays = formatWeekdays(locale, rule, formatAlternatives);
  return formatMessage(locale, 'days.day_cycle_on_weekday', { weekdays, ...parameters });
}

/** Returns a noun phrase such as "29 February" or "the fourth Thursday of November". */
function describeDayOfYear(locale: Locale, rule: DayRule): string {
  const { byDay, byMonth, byMonthDay, byWeekNo, byYearDay, bySetPos } = rule;
  if (bySetPos && byMonth?.length !== 1) {
    if (!byMonthDay && !byMonth) return formatMessage(locale, 'day.of_year', { day: describeDayOfMonth(locale, rule) });
    return formatMessage(locale, 'day.position_in_year_days', {
      positions: formatPositions(locale, bySetPos, 'ordinal.word'),
      days: describeDayOfYear(locale, { ...rule, bySetPos: undefined }),
    });
  }
  if (byWeekNo) {
    const weeks = formatPositions(locale, byWeekNo, 'ordinal.number');
    return formatMessage(locale, 'day.of_week_number', { weekdays: formatWeekdays(locale, rule), weeks });
  }
  if (byYearDay) {
    return formatMessage(locale, 'day.year_day_number', {
      positions: formatPositions(locale, byYearDay, 'ordinal.number'),
      hasWeekdays: byDay !== undefined,
      weekdays: formatWeekdays(locale, rule, formatAlternatives),
    });
  }
  const monthParameters = getMonthParameters(locale, rule);
  const [date = 0, otherDate] = byMonthDay ?? [];
  if (date > 0 && !otherDate && byMonth?.length === 1 && !byDay && !bySetPos) {
    return formatMessage(locale, 'day.date', { date, month: monthParameters.months });
  }
  const day = describeDayOfMonth(locale, rule);
  return !byMonth && byDay?.some(isOrdinalWeekday)
    ? formatMessage(locale, 'day.of_year', { day })
    : formatMessage(locale, 'day.of_months', { day, ...monthParameters });
}

/** Returns a noun phrase such as "the 15th", "the last Friday", "the first weekday" or "Friday the 13th". */
function describeDayOfMonth(locale: Locale, rule: DayRule): string {
  const { byDay, byMonthDay, bySetPos } = rule;
  const hasOrdinals = byDay?.some(isOrdinalWeekday);
  if (bySetPos) {
    const positions = formatPositions(locale, bySetPos, 'ordinal.word');
    if (hasOrdinals || (byMonthDay && !byDay)) {
      const days = describeDayOfMonth(locale, { ...rule, bySetPos: undefined });
      return formatMessage(locale, 'day.position_in_month_days', { positions, days });
    }
    const weekdays = formatWeekdays(locale, rule, formatAlternatives);
    if (!byMonthDay) return formatMessage(locale, 'day.position_in_weekdays', { positions, weekdays });
    const dates = formatDates(locale, byMonthDay);
    return formatMessage(locale, 'day.position_in_weekdays_among_dates', { positions, weekdays, dates });
  }
  if (byDay && hasOrdinals) return describeOrdinalWeekdays(locale, byDay);
  if (!byMonthDay) return formatMessage(locale, 'day.every_weekday', { weekdays: formatWeekdays(locale, rule) });
  if (!byDay) return formatDates(locale, byMonthDay);
  const weekdays = formatWeekdays(locale, rule, formatAlternatives);
  const dates = formatDates(locale, byMonthDay, formatAlternatives);
  const key = byDay.length === 1 && byMonthDay.length === 1 ? 'day.weekday_and_date' : 'day.weekdays_and_dates';
  return formatMessage(locale, key, { weekdays, dates });
}

/** Describes a `byDay` such as 1WE,3WE,-1FR: "the first and third Wednesday and last Friday". */
function describeOrdinalWeekdays(locale: Locale, byDay: string[]): string {
  const items = [...Map.groupBy(byDay, (day) => day.slice(-2))].map(([code, days]) => {
    const ordinals = days.map((day) => Number.parseInt(day, 10));
    return formatMessage(locale, 'day.ordinal_weekday', {
      positions: formatPositions(locale, ordinals, 'ordinal.word'),
      weekday: formatMessage(locale, 'weekday.name', { code }),
    });
  });
  return formatMessage(locale, 'day.ordinal_weekdays', { items: formatList(locale, items) });
}

/** Formats sorted days of the month. More than three consecutive days become a range. */
function formatDates(locale: Locale, dates: number[], joinItems = formatList): string {
  const [first = 0, last = 0] = [dates[0], dates.at(-1)];
  if (first > 0 && dates.length > 3 && last - first === dates.length - 1) {
    return formatMessage(locale, 'day.date_range', {
      first: formatMessage(locale, 'ordinal.number', { position: first }),
      last: formatMessage(locale, 'ordinal.number', { position: last }),
    });
  }
  const positions = formatPositions(locale, dates, 'ordinal.number', joinItems);
  return formatMessage(locale, 'day.dates', { positions, countsFromEnd: first < 0 });
}

/** States what happens in months that lack a BYMONTHDAY of `rule`, if that can occur. */
function appendMonthEndNote(locale: Locale, rule: DayRule, days: string): string {
  const { skip, byMonthDay = [], byMonth, byDay, bySetPos } = rule;
  const maxDate = Math.max(...byMonthDay);
  if (maxDate < 29 || byDay || bySetPos) return days;
  if (skip !== 'BACKWARD') return byMonth ? days : formatMessage(locale, 'days.omitting_short_months', { days });
  const isLeapDay = maxDate === 29 && String(byMonth) === '2';
  return formatMessage(locale, isLeapDay ? 'days.clamping_leap_day' : 'days.clamping_short_months', { days });
}

function getMonthParameters(locale: Locale, { byMonth = [] }: DayRule) {
  const names = byMonth.map((month) => formatMonthName(locale, month));
  return { hasMonths: names.length > 0, months: formatList(locale, names) };
}

/** Returns the name of the set of weekdays in `rule` if it has one, or else their codes from Monday to Sunday. */
function getWeekdaySet({
  byDay = WEEKDAY_CODES,
  countsWorkingDays,
}: DayRule): 'all' | 'working' | 'weekdays' | string[] {
  const codes = MONDAY_FIRST_CODES.filter((code) => byDay.includes(code));
  if (codes.length === 7) return countsWorkingDays ? 'working' : 'all';
  return codes.join() === 'MO,TU,WE,TH,FR' ? 'weekdays' : codes;
}

/** Returns "day", "weekday" or "Monday and Thursday". */
function formatWeekdays(locale: Locale, rule: DayRule, joinItems = formatList): string {
  const names = [getWeekdaySet(rule)].flat().map((code) => formatMessage(locale, 'weekday.name', { code }));
  return joinItems(locale, names);
}

/** Returns "every day", "weekdays" or "Mondays and Thursdays". */
function formatPluralWeekdays(locale: Locale, rule: DayRule): string {
  const names = [getWeekdaySet(rule)].flat().map((code) => formatMessage(locale, 'weekday.plural_name', { code }));
  return formatList(locale, names);
}

/** Lists the positive `positions`, formatted with `ordinalKey`, and then the negative ones: "first, second-to-last and last". */
function formatPositions(
  locale: Locale,
  positions: number[],
  ordinalKey: 'ordinal.word' | 'ordinal.number',
  joinItems = formatList,
): string {
  const items = positions
    .toSorted((left, right) => Math.sign(right) - Math.sign(left) || left - right)
    .map((position) => {
      if (position > 0) return formatMessage(locale, ordinalKey, { position });
      const ordinal = formatMessage(locale, 'ordinal.word', { position: -position });
      return formatMessage(locale, 'ordinal.from_end', { position: -position, ordinal });
    });
  return joinItems(locale, items);
}
