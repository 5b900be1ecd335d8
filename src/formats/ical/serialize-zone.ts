import type { OffsetTransition } from '../../time/local-date-time.ts';
import { DAY_MS, fromFloatingMs } from '../../time/local-date-time.ts';
import { WEEKDAY_CODES } from '../../time/rule.ts';
import { buildComponent, type CalendarComponent } from './components.ts';
import { YEAR_MS } from './expansion-budget.ts';
import type { ZoneResolver } from './zone-resolver.ts';

/** Formats a floating time as an iCalendar DATE-TIME. */
export function formatFloatingTime(floatingMs: number): string {
  return fromFloatingMs(floatingMs).replace(/[-:]/g, '');
}

/** Builds a VTIMEZONE that is valid from a year ago. It uses yearly rules if they fit, or lists 30 years' transitions. */
export function buildZoneDefinition(zone: string, resolver: ZoneResolver, nowMs: number): CalendarComponent {
  const transitions = resolver.listTransitions();
  const transitionsByOffsets = Map.groupBy(transitions, ({ fromMs, toMs }) => `${fromMs} ${toMs}`);
  // An initial observance defines the offset before the first transition.
  const offsetMs = transitions[0]?.fromMs ?? resolver.getOffsetMs(nowMs);
  const initialGroups =
    transitions[0] && transitions[0].atMs < nowMs ? [] : [[{ atMs: -offsetMs, fromMs: offsetMs, toMs: offsetMs }]];
  return buildComponent(
    'VTIMEZONE',
    [['tzid', zone]],
    [...initialGroups, ...transitionsByOffsets.values()].flatMap((group) => buildObservances(group, nowMs)),
  );
}

function buildObservances(transitions: OffsetTransition[], nowMs: number): CalendarComponent[] {
  const onsets = transitions.map(({ atMs, fromMs }) => atMs + fromMs);
  const rule = (onsets.at(-1) ?? 0) > nowMs + 28 * YEAR_MS ? findYearlyRule(onsets) : null;
  // Some parsers use only one RDATE per observance, so each listed transition has its own observance.
  return transitions.slice(0, rule ? 1 : undefined).map(({ atMs, fromMs, toMs }) =>
    buildComponent(toMs > fromMs ? 'DAYLIGHT' : 'STANDARD', [
      ['dtstart', formatFloatingTime(atMs + fromMs)],
      ['tzoffsetfrom', formatUtcOffset(fromMs)],
      ['tzoffsetto', formatUtcOffset(toMs)],
      ['rrule', rule],
    ]),
  );
}

function findYearlyRule(onsets: number[]): string | null {
  const dates = onsets.map((ms) => new Date(ms));
  const isConstant = (getValue: (date: Date, index: number) => unknown) => new Set(dates.map(getValue)).size === 1;
  const [first] = dates;
  const isYearly = isConstant((date, index) =>
    String([date.getUTCFullYear() - index, date.getUTCMonth(), date.getUTCDay(), date.getTime() % DAY_MS]),
  );
  if (!first || !isYearly) return null;
  const getWeekOfMonth = (date: Date) => Math.ceil(date.getUTCDate() / 7);
  const isLastWeek = dates.every((date) => new Date(date.getTime() + 7 * DAY_MS).getUTCDate() <= 7);
  if (!isLastWeek && !isConstant(getWeekOfMonth)) return null;
  return `FREQ=YEARLY;BYMONTH=${first.getUTCMonth() + 1};BYDAY=${isLastWeek ? -1 : getWeekOfMonth(first)}${WEEKDAY_CODES[first.getUTCDay()]}`;
}

function formatUtcOffset(offsetMs: number): string {
  return (offsetMs < 0 ? '-' : '+') + formatFloatingTime(Math.abs(offsetMs)).slice(9, 13);
}
