import { createDomainError, isDomainError } from '../lib/errors.ts';
import type { TimeError } from './errors.ts';
import { convertToZone, type LocalDateTime, parseDateTime } from './local-date-time.ts';

const FREQUENCIES = ['MINUTELY', 'HOURLY', 'DAILY', 'WEEKLY', 'MONTHLY', 'YEARLY'] as const;

/** Indexed as by `Date.getUTCDay`. */
export const WEEKDAY_CODES = ['SU', 'MO', 'TU', 'WE', 'TH', 'FR', 'SA'];
export const MONDAY_FIRST_CODES = [...WEEKDAY_CODES.slice(1), 'SU'];

/** An RFC 5545 recurrence rule. Lists are non-empty and without duplicates; lists of numbers are sorted. */
export interface RecurrenceRule {
  freq: (typeof FREQUENCIES)[number];
  interval: number;
  count?: number;
  /** Inclusive, in the schedule's zone. */
  until?: LocalDateTime;
  byMonth?: number[];
  byWeekNo?: number[];
  byYearDay?: number[];
  byMonthDay?: number[];
  /** Such as MO, 2TU or -1FR. */
  byDay?: string[];
  byHour?: number[];
  byMinute?: number[];
  bySecond?: number[];
  bySetPos?: number[];
  wkst?: string;
  /** RFC 7529: how to handle a day that does not exist in a month. */
  skip?: 'OMIT' | 'BACKWARD';
  /** The raw value of BYTIME, an extension. `normalizeRule` converts it to standard parts, so it is never stored. */
  byTime?: string;
}

const NUMBER_LIST_RANGES = {
  byMonth: [1, 12],
  byWeekNo: [-53, 53],
  byYearDay: [-366, 366],
  byMonthDay: [-31, 31],
  byHour: [0, 23],
  byMinute: [0, 59],
  bySecond: [0, 59],
  bySetPos: [-366, 366],
} as const;
const NUMBER_LIST_KEYS = Object.keys(NUMBER_LIST_RANGES) as (keyof typeof NUMBER_LIST_RANGES)[];
const MAX_INTERVAL_OR_COUNT = 10_000;
const MAX_RULE_LENGTH = 2500;

/** Parses an RRULE, tolerating case, spaces and the "RRULE:" prefix. An UNTIL with an offset is converted to `zone`. */
export function parseRule(text: string, zone: string): RecurrenceRule | TimeError {
  if (text.length > MAX_RULE_LENGTH) return createDomainError('rule_too_long', { maxLength: MAX_RULE_LENGTH });
  const body = text
    .toUpperCase()
    .trim()
    .replace(/^RRULE:/, '')
    .replace(/[ \t]/g, '');
  if (/DTSTART|EXDATE|RDATE|\n/.test(body)) return createDomainError('rule_extra_lines');
  const parts = body
    .split(';')
    .filter(Boolean)
    .map((part) => part.split('='));
  const frequencyText = parts.find(([name]) => name === 'FREQ')?.[1];
  const freq = FREQUENCIES.find((frequency) => frequency === frequencyText);
  if (frequencyText === 'SECONDLY') return createDomainError('too_frequent');
  if (!freq) return createDomainError('rule_bad_frequency', { frequencies: FREQUENCIES.join(', ') });
  if (new Set(parts.map(([name]) => name)).size < parts.length || parts.some((part) => part.length !== 2)) {
    return createDomainError('rule_malformed');
  }
  const rule: RecurrenceRule = { freq, interval: 1 };
  for (const [name = '', value = ''] of parts) {
    const part = parseRulePart(name, value, zone);
    if (isDomainError(part)) return part;
    Object.assign(rule, part);
  }
  return rule;
}

function parseRulePart(name: string, value: string, zone: string): Partial<RecurrenceRule> | TimeError {
  switch (name) {
    case 'FREQ':
      return {};
    case 'INTERVAL':
    case 'COUNT':
      if (/^\d+$/.test(value) && +value >= 1 && +value <= MAX_INTERVAL_OR_COUNT)
        return { [name.toLowerCase()]: +value };
      return createDomainError('rule_bad_number', { part: name, max: MAX_INTERVAL_OR_COUNT });
    case 'UNTIL': {
      const until = parseDateTime(value);
      if (isDomainError(until)) return createDomainError('rule_bad_until');
      return { until: until.isDateOnly ? `${until.localDateTime.slice(0, 10)}T23:59:59` : convertToZone(until, zone) };
    }
    case 'BYDAY': {
      const byDay = [...new Set(value.split(',').map((day) => day.replace(/^\+/, '')))];
      if (byDay.every((day) => /^(-?([1-9]|[1-4]\d|5[0-3]))?(MO|TU|WE|TH|FR|SA|SU)$/.test(day))) return { byDay };
      return createDomainError('rule_bad_weekday');
    }
    case 'WKST':
      return WEEKDAY_CODES.includes(value) ? { wkst: value } : createDomainError('rule_bad_week_start');
    case 'RSCALE':
      return value === 'GREGORIAN' ? {} : createDomainError('rule_bad_calendar');
    case 'SKIP':
      return value === 'OMIT' || value === 'BACKWARD' ? { skip: value } : createDomainError('rule_bad_skip');
    case 'BYTIME':
      return { byTime: value };
    default:
      return parseNumberList(name, value);
  }
}

function parseNumberList(name: string, value: string): Partial<RecurrenceRule> | TimeError {
  const key = NUMBER_LIST_KEYS.find((listKey) => listKey.toUpperCase() === name);
  if (!key) return createDomainError('rule_unknown_part', { listParts: NUMBER_LIST_KEYS.join(', ').toUpperCase() });
  const [min, max] = NUMBER_LIST_RANGES[key];
  const numbers = value.split(',').map((item) => (/^[+-]?\d+$/.test(item) ? Number(item) : Number.NaN));
  if (numbers.every((number) => number >= min && number <= max && (number !== 0 || min === 0)))
    return { [key]: sortUnique(numbers) };
  return createDomainError(min < 0 ? 'rule_bad_signed_list' : 'rule_bad_list', { part: name, min, max });
}

/** Returns `numbers` in ascending order, without duplicates. */
export function sortUnique(numbers: number[]): number[] {
  return [...new Set(numbers)].sort((a, b) => a - b);
}

/** Applies `bySetPos` to the sorted `candidates`. Returns all of them if it is undefined. */
export function selectSetPositions(candidates: number[], bySetPos: number[] | undefined): number[] {
  return bySetPos
    ? sortUnique(bySetPos.flatMap((position) => candidates.at(position > 0 ? position - 1 : position) ?? []))
    : candidates;
}

export function serializeRule(rule: RecurrenceRule): string {
  const parts = {
    RSCALE: rule.skip && 'GREGORIAN',
    FREQ: rule.freq,
    INTERVAL: rule.interval > 1 ? rule.interval : undefined,
    BYDAY: rule.byDay,
    ...Object.fromEntries(NUMBER_LIST_KEYS.map((key) => [key.toUpperCase(), rule[key]])),
    WKST: rule.wkst,
    SKIP: rule.skip,
    COUNT: rule.count,
    UNTIL: rule.until?.replace(/[-:]/g, ''),
  };
  return Object.entries(parts)
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`))
    .join(';');
}
