import { Temporal } from 'temporal-polyfill';
import { createDomainError } from '../lib/errors.ts';
import { memoize } from '../lib/memoize.ts';
import type { DateTimeError } from './errors.ts';

/** A date and time without a zone, as YYYY-MM-DDTHH:mm:ss. String order is chronological order. */
export type LocalDateTime = string;

export const MINUTE_MS = 60_000;
export const HOUR_MS = 3_600_000;
export const DAY_MS = 86_400_000;

/**
 * Converts to floating time: the local date-time read as UTC, so that every day has 24 hours. Rule expansion computes
 * with these numbers, because `Temporal.PlainDateTime` arithmetic is many times slower.
 */
export function toFloatingMs(localDateTime: LocalDateTime): number {
  return Date.parse(`${localDateTime}Z`);
}

export function fromFloatingMs(floatingMs: number): LocalDateTime {
  return new Date(floatingMs).toISOString().slice(0, 19);
}

/** Returns the midnight at or before `floatingMs`. */
export function getStartOfDay(floatingMs: number): number {
  return Math.floor(floatingMs / DAY_MS) * DAY_MS;
}

/** Returns the milliseconds since the midnight at or before `floatingMs`. */
export function getTimeOfDayMs(floatingMs: number): number {
  return floatingMs - getStartOfDay(floatingMs);
}

/** Parses HH:mm, H:mm or HHmm into milliseconds after midnight. Returns NaN for any other `text`. */
export function parseTimeOfDay(text: string): number {
  const [, hour, minute] = /^([01]?\d|2[0-3]):?([0-5]\d)$/.exec(text) ?? [];
  return Number(hour) * HOUR_MS + Number(minute) * MINUTE_MS;
}

/** Formats milliseconds after midnight as HH:mm. */
export function formatTimeOfDay(timeMs: number): string {
  return getTimeOfDay(fromFloatingMs(timeMs));
}

/** Returns the HH:mm part of `localDateTime`. */
export function getTimeOfDay(localDateTime: LocalDateTime): string {
  return localDateTime.slice(11, 16);
}

/** True if `text` is exactly HH:mm, from 00:00 to 23:59. */
export function isTimeOfDay(text: string): boolean {
  const timeMs = parseTimeOfDay(text);
  return !Number.isNaN(timeMs) && formatTimeOfDay(timeMs) === text;
}

/** Throws a RangeError if `zone` is unknown, as do all functions here that take a zone. */
export function toZonedDateTime(atMs: number, zone: string): Temporal.ZonedDateTime {
  return new Temporal.ZonedDateTime(BigInt(Math.floor(atMs)) * 1_000_000n, zone);
}

const MAX_CACHED_ZONE_DAYS = 20_000;

/** Returns the offsets at the start and the end of one UTC day. No zone has two transitions within a day. */
const getDayOffsets = memoize((dayAndZone): OffsetTransition => {
  const separatorIndex = dayAndZone.indexOf(' ');
  const [dayMs, zone] = [Number(dayAndZone.slice(0, separatorIndex)) * DAY_MS, dayAndZone.slice(separatorIndex + 1)];
  const lookUpOffsetMs = (atMs: number) => toZonedDateTime(atMs, zone).offsetNanoseconds / 1_000_000;
  const [fromMs, toMs] = [lookUpOffsetMs(dayMs), lookUpOffsetMs(dayMs + DAY_MS)];
  return { atMs: fromMs === toMs ? dayMs : (findNextTransitionMs(dayMs, zone) ?? dayMs), fromMs, toMs };
}, MAX_CACHED_ZONE_DAYS);

/** Cached by day, because a `Temporal` lookup would dominate the cost of rule expansion. */
export function getOffsetMs(atMs: number, zone: string): number {
  if (zone === 'UTC') return 0;
  const offsets = getDayOffsets(`${Math.floor(atMs / DAY_MS)} ${zone}`);
  return atMs < offsets.atMs ? offsets.fromMs : offsets.toMs;
}

export function toLocalDateTime(atMs: number, zone: string): LocalDateTime {
  return fromFloatingMs(atMs + getOffsetMs(atMs, zone));
}

/**
 * The only conversion from local time to an instant. A time in a gap moves forward by the length of the gap, and a time
 * in an overlap resolves to the earlier instant.
 */
export function toInstant(localDateTime: LocalDateTime, zone: string): number {
  const floatingMs = toFloatingMs(localDateTime);
  if (zone === 'UTC') return floatingMs;
  // `Date.parse` rolls 30 February over into March, which `Temporal` rejects.
  if (new Date(floatingMs).getUTCDate() === Number(localDateTime.slice(8, 10))) {
    for (const nearbyMs of [floatingMs - DAY_MS, floatingMs + DAY_MS]) {
      const offsetMs = getOffsetMs(nearbyMs, zone);
      if (getOffsetMs(floatingMs - offsetMs, zone) === offsetMs) return floatingMs - offsetMs;
    }
  }
  return Temporal.ZonedDateTime.from(`${localDateTime}[${zone}]`).epochMilliseconds;
}

export interface ParsedDateTime {
  localDateTime: LocalDateTime;
  /** The input had no time of day, so `localDateTime` is at midnight. */
  isDateOnly: boolean;
  /** Minutes east of UTC, or null if the input had no offset or Z. */
  offsetMinutes: number | null;
}

const DATE_PATTERN = /(\d{4})-?(\d\d)-?(\d\d)/.source;
const TIME_PATTERN = /(\d\d?)(?::?(\d\d)(?::?(\d\d)(?:[.,]\d+)?)?)?/.source;
const OFFSET_PATTERN = /(Z|UTC)|([+-])(0\d|1[0-4])(?::?([0-5]\d))?/.source;
const DATE_TIME_PATTERN = new RegExp(`^${DATE_PATTERN}(?:[T ]${TIME_PATTERN} ?(?:${OFFSET_PATTERN})?)?$`, 'i');

/**
 * Parses ISO 8601, extended or basic. Fractions of a second are dropped. Unlike `Temporal`, it accepts 24:00, a
 * one-digit hour and a "UTC" suffix, which models and spreadsheets write.
 */
export function parseDateTime(text: string): ParsedDateTime | DateTimeError {
  const match = DATE_TIME_PATTERN.exec(text.trim());
  if (!match) return createDomainError('bad_datetime');
  const [
    ,
    year,
    month,
    day,
    hour,
    minute = '00',
    second = '00',
    utcDesignator,
    sign,
    offsetHours,
    offsetMinutePart = 0,
  ] = match;
  const date = `${year}-${month}-${day}`;
  const time = `${(hour ?? '0').padStart(2, '0')}:${minute}:${second}`;
  const midnightMs = toFloatingMs(`${date}T00:00:00`);
  // Date.parse rolls 30 February over into March.
  if (Number.isNaN(midnightMs) || !fromFloatingMs(midnightMs).startsWith(date)) {
    return createDomainError('nonexistent_date', { date });
  }
  const floatingMs = toFloatingMs(`${date}T${time}`);
  if (Number.isNaN(floatingMs)) return createDomainError('nonexistent_time', { time });
  const minutes = Number(offsetHours) * 60 + Number(offsetMinutePart);
  const offsetMinutes = sign ? (sign === '-' ? 0 - minutes : minutes) : utcDesignator ? 0 : null;
  return { localDateTime: fromFloatingMs(floatingMs), isDateOnly: hour === undefined, offsetMinutes };
}

/** Returns the local date-time in `zone` of a parsed date-time. One without an offset is already local. */
export function convertToZone({ localDateTime, offsetMinutes }: ParsedDateTime, zone: string): LocalDateTime {
  return offsetMinutes === null
    ? localDateTime
    : toLocalDateTime(toFloatingMs(localDateTime) - offsetMinutes * MINUTE_MS, zone);
}

/** A change of a zone's UTC offset, from `fromMs` to `toMs`, at the instant `atMs`. */
export interface OffsetTransition {
  atMs: number;
  fromMs: number;
  toMs: number;
}

/** Returns the first transition of `zone` strictly after `afterMs`, or null if there is none. */
export function findNextTransitionMs(afterMs: number, zone: string): number | null {
  return toZonedDateTime(afterMs, zone).getTimeZoneTransition('next')?.epochMilliseconds ?? null;
}

/** Lists the transitions of `zone` after `afterMs`, up to and including `untilMs`. */
export function listOffsetTransitions(zone: string, afterMs: number, untilMs: number): OffsetTransition[] {
  const transitions: OffsetTransition[] = [];
  let atMs = findNextTransitionMs(afterMs, zone);
  for (; atMs !== null && atMs <= untilMs; atMs = findNextTransitionMs(atMs, zone)) {
    transitions.push({ atMs, fromMs: getOffsetMs(atMs - 1, zone), toMs: getOffsetMs(atMs, zone) });
  }
  return transitions;
}
