import { DAY_MS, getStartOfDay } from '../../time/local-date-time.ts';
import { type RecurrenceRule, sortUnique, WEEKDAY_CODES } from '../../time/rule.ts';
import { isOrdinalWeekday, withExplicitDays } from '../../time/rule-days.ts';
import type { AnchoredRule } from './expansion-budget.ts';

const MONTHS = Array.from({ length: 12 }, (_, index) => index + 1);
/** A full leap cycle, so that 29 February appears at every relative position. */
const LEAP_CYCLE_YEARS = [2000, 2001, 2002, 2003];

/** Days of the month. If `weekdays` is set, only days on those weekdays match. */
interface DayWindow {
  days: number[];
  weekdays?: string[];
}

/**
 * Returns rules that match `days` after each day of a rule, without SKIP, or null if no rules can express that.
 * Each `startMs` only sets the phase of INTERVAL, and can be before the first shifted day.
 */
export function shiftRuleDays({ rule: originalRule, startMs }: AnchoredRule, days: number): AnchoredRule[] | null {
  const rule = withExplicitDays(originalRule, startMs);
  if (!rule.byMonth && !rule.byMonthDay && (rule.freq === 'DAILY' || rule.freq === 'WEEKLY')) {
    const wkst = rule.freq === 'WEEKLY' && rule.interval > 1 ? shiftWeekday(rule.wkst ?? 'MO', days) : undefined;
    const byDay = rule.byDay?.map((day) => shiftWeekday(day, days));
    return [{ rule: { ...rule, byDay, wkst }, startMs: getStartOfDay(startMs) + days * DAY_MS }];
  }
  const windows = getDayWindows(rule);
  if (!windows) return null;
  const anchoredRules = windows.map((window) => shiftWindow({ rule, startMs }, window, days));
  return anchoredRules.every((rules) => rules !== null) ? anchoredRules.flat() : null;
}

function shiftWeekday(weekday: string, days: number): string {
  return WEEKDAY_CODES.at((WEEKDAY_CODES.indexOf(weekday) + days) % 7) ?? weekday;
}

/** Rewrites a rule's days as windows: the second Tuesday is the Tuesday among the 8th to the 14th. */
function getDayWindows({
  freq,
  byDay,
  byMonthDay,
  byMonth,
  bySetPos,
  byWeekNo,
  byYearDay,
  interval,
}: RecurrenceRule): DayWindow[] | null {
  if (byWeekNo || byYearDay || freq === 'WEEKLY' || (freq === 'DAILY' && interval > 1)) return null;
  if (byMonthDay) return bySetPos ? null : [{ days: byMonthDay, weekdays: byDay }];
  if (!byDay || (freq === 'YEARLY' && (bySetPos ? byMonth?.length !== 1 : !byMonth))) return null;
  if (bySetPos) {
    const [edge = 0, secondPosition] = bySetPos;
    return Math.abs(edge) !== 1 || secondPosition || byDay.some(isOrdinalWeekday)
      ? null
      : getMonthEdgeWindows(byDay, edge);
  }
  if (!byDay.every(isOrdinalWeekday) || byDay.some((day) => Math.abs(Number.parseInt(day, 10)) > 4)) return null;
  const weeks = new Set(byDay.map((day) => Number.parseInt(day, 10)));
  // With weeks counted from both ends of the month, one day could be in two windows.
  if (Math.min(...weeks) < 0 && Math.max(...weeks) > 3) return null;
  return [...weeks].map((week) => ({
    days: [0, 1, 2, 3, 4, 5, 6].map((dayOffset) => week * 7 - Math.sign(week) * dayOffset),
    weekdays: byDay.filter((day) => Number.parseInt(day, 10) === week).map((day) => day.slice(-2)),
  }));
}

/** A month's last weekday is its last day from Monday to Friday, or a Friday one or two days earlier. */
function getMonthEdgeWindows(weekdays: string[], edge: number): DayWindow[] {
  const innerWindows = weekdays.flatMap((weekday) => {
    const days: number[] = [];
    while (!weekdays.includes(shiftWeekday(weekday, -edge * (days.length + 1)))) days.push(edge * (days.length + 2));
    return days.length > 0 ? [{ days, weekdays: [weekday] }] : [];
  });
  return [{ days: [edge], weekdays }, ...innerWindows];
}

function shiftWindow({ rule, startMs }: AnchoredRule, window: DayWindow, days: number): AnchoredRule[] | null {
  const period = rule.freq === 'YEARLY' ? 12 : 1;
  // Days are grouped by the number of periods that they cross, because that changes the phase of INTERVAL.
  const daysByCarry = new Map<number, Map<number, number[]>>();
  for (const month of rule.byMonth ?? MONTHS) {
    for (const day of window.days) {
      const shifted = shiftMonthDay(month, day, days, rule.skip === 'BACKWARD');
      if (shifted === undefined) continue;
      if (shifted === null) return null;
      const carry = rule.interval > 1 ? Math.floor(shifted.month / period) - Math.floor((month - 1) / period) : 0;
      const daysByMonth = daysByCarry.getOrInsert(carry, new Map());
      const target = MONTHS.at(shifted.month % 12) ?? 0;
      daysByMonth.getOrInsert(target, []).push(shifted.day);
    }
  }
  const start = new Date(startMs);
  const firstMonth = Math.floor(start.getUTCMonth() / period) * period;
  const byDay = window.weekdays?.map((weekday) => shiftWeekday(weekday, days));
  return [...daysByCarry].flatMap(([carry, daysByMonth]) => {
    const phaseMs = Date.UTC(start.getUTCFullYear(), firstMonth + carry * period);
    return groupMonthsByDays(daysByMonth).map(({ months, byMonthDay }) => ({
      startMs: rule.interval > 1 ? phaseMs : getStartOfDay(startMs) + days * DAY_MS,
      rule: {
        freq: months.length === 1 && rule.interval === 1 ? 'YEARLY' : period === 12 ? 'YEARLY' : 'MONTHLY',
        interval: rule.interval,
        byMonth: months.length === 12 && period === 1 ? undefined : months,
        byMonthDay,
        byDay,
      },
    }));
  });
}

function groupMonthsByDays(daysByMonth: Map<number, number[]>): { months: number[]; byMonthDay: number[] }[] {
  const groups = new Map<string, { months: number[]; byMonthDay: number[] }>();
  for (const [month, days] of daysByMonth) {
    const byMonthDay = sortUnique(days);
    const months = sortUnique([...(groups.get(String(byMonthDay))?.months ?? []), month]);
    groups.set(String(byMonthDay), { months, byMonthDay });
  }
  return [...groups.values()];
}

/**
 * Shifts `day` of `month` by `days`. The result's `month` counts from 0 for January of the same year. Returns
 * undefined if the month never has that day, and null if the result depends on leap years.
 */
function shiftMonthDay(month: number, day: number, days: number, clampsToMonthEnd: boolean) {
  const getMonthLength = (year: number, index: number) => new Date(Date.UTC(year, index + 1, 0)).getUTCDate();
  const candidates = LEAP_CYCLE_YEARS.flatMap((year) => {
    const length = getMonthLength(year, month - 1);
    const date = day < 0 ? length + 1 + day : clampsToMonthEnd ? Math.min(day, length) : day;
    if (date < 1 || date > length) return [];
    const shiftedDate = new Date(Date.UTC(year, month - 1, date + days));
    const index = (shiftedDate.getUTCFullYear() - year) * 12 + shiftedDate.getUTCMonth();
    return {
      month: index,
      fromStart: shiftedDate.getUTCDate(),
      fromEnd: shiftedDate.getUTCDate() - 1 - getMonthLength(year, index),
    };
  });
  const [first] = candidates;
  if (!first) return undefined;
  if (candidates.length < LEAP_CYCLE_YEARS.length || candidates.some((candidate) => candidate.month !== first.month))
    return null;
  // Counting from the month edge nearest to the original month gives the same day in every month, and so one rule.
  const monthDelta = first.month - (month - 1);
  const prefersEnd = monthDelta === 0 ? day < 0 || (clampsToMonthEnd && day === 31) : monthDelta < 0;
  const anchors = prefersEnd ? (['fromEnd', 'fromStart'] as const) : (['fromStart', 'fromEnd'] as const);
  const anchor = anchors.find((anchor) => candidates.every((candidate) => candidate[anchor] === first[anchor]));
  return anchor ? { month: first.month, day: first[anchor] } : null;
}
