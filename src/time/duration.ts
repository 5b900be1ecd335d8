import { milliseconds } from 'date-fns/milliseconds';
import { z } from 'zod';
import { createDomainError } from '../lib/errors.ts';
import type { TimeError } from './errors.ts';
import { DAY_MS, toZonedDateTime } from './local-date-time.ts';

/** Unlike in `Temporal.Duration`, amounts may be fractional and may differ in sign. */
export const durationSchema = z.object({
  years: z.number().optional(),
  months: z.number().optional(),
  weeks: z.number().optional(),
  days: z.number().optional(),
  hours: z.number().optional(),
  minutes: z.number().optional(),
  seconds: z.number().optional(),
});
export type Duration = z.infer<typeof durationSchema>;

const UNITS = ['years', 'months', 'weeks', 'days', 'hours', 'minutes', 'seconds'] as const;
const buildAmountsPattern = (letters: string) =>
  [...letters].map((letter) => `(?:(\\d+(?:[.,]\\d+)?)${letter})?`).join('');
// Models often omit the T, which `Temporal.Duration.from` rejects, as it does fractional days. Without a T, a lone M
// is months, as in ISO 8601.
const ISO_DURATION_PATTERN = new RegExp(
  `^([+-])?P(?=.*\\d)${buildAmountsPattern('YMWD')}T?${buildAmountsPattern('HMS')}$`,
  'i',
);

export function parseDuration(text: string): Duration | TimeError {
  const match = ISO_DURATION_PATTERN.exec(text.trim());
  if (!match) return createDomainError('bad_duration');
  const sign = match[1] === '-' ? -1 : 1;
  const duration: Duration = {};
  for (const [index, unit] of UNITS.entries()) {
    const amount = Number(match[index + 2]?.replace(',', '.'));
    if (amount) duration[unit] = sign * amount;
  }
  return Number.isInteger(countMonths(duration)) ? duration : createDomainError('fractional_month');
}

/** True if `duration` has only hours or smaller units, so that its length is the same in every zone. */
export function isExactDuration({ years, months, weeks, days }: Duration): boolean {
  return !(years || months || weeks || days);
}

/**
 * Adds months (clamped to the end of a shorter month), then whole days, both keeping the local time; then exact time,
 * which includes any fraction of a day. Returns NaN for a fractional month or a result outside the supported range.
 */
export function addDuration(atMs: number, duration: Duration, zone: string): number {
  const { weeks = 0, hours = 0, minutes = 0, seconds = 0 } = duration;
  const months = countMonths(duration);
  const days = weeks * 7 + (duration.days ?? 0);
  const wholeDays = Math.trunc(days);
  if (!Number.isInteger(months)) return Number.NaN;
  const exactMs = Math.round((days - wholeDays) * DAY_MS) + milliseconds({ hours, minutes, seconds });
  const resultMs = addCalendarUnits(atMs, months, wholeDays, zone) + exactMs;
  return isInSupportedRange(resultMs) ? resultMs : Number.NaN;
}

/** True for the years 1000 to 9998, in which a local date-time has a four-digit year at any offset. */
export function isInSupportedRange(ms: number): boolean {
  return ms >= Date.UTC(1000, 0) && ms < Date.UTC(9999, 0);
}

function countMonths({ years = 0, months = 0 }: Duration): number {
  return years * 12 + months;
}

/** Returns NaN if the result is outside the range of `Temporal`. */
function addCalendarUnits(atMs: number, months: number, days: number, zone: string): number {
  if (months === 0 && days === 0) return atMs;
  const start = toZonedDateTime(atMs, zone);
  try {
    // Two additions, because one `Temporal.Duration` cannot mix signs.
    return start.toPlainDateTime().add({ months }).add({ days }).toZonedDateTime(zone).epochMilliseconds;
  } catch (error) {
    if (error instanceof RangeError) return Number.NaN;
    throw error;
  }
}
