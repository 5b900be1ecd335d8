import { z } from 'zod';
import { isDomainError } from '../../lib/errors.ts';
import { isInSupportedRange } from '../../time/duration.ts';
import { MINUTE_MS, parseDateTime, toFloatingMs } from '../../time/local-date-time.ts';
import { MAX_EXCLUDED_DATES } from '../../time/resolve-schedule.ts';
import type { RecurringSchedule, Schedule } from '../../time/schedule.ts';
import { roundUpToSecond } from '../../time/schedule-input.ts';
import { normalizeZoneId } from '../../time/zones.ts';

/** Returns NaN unless `text` has a UTC offset. */
function parseInstantMs(text: string): number {
  const parsed = parseDateTime(text);
  if (isDomainError(parsed) || parsed.offsetMinutes === null) return Number.NaN;
  return (
    toFloatingMs(parsed.localDateTime) -
    parsed.offsetMinutes * MINUTE_MS +
    Math.round(Number(/\.\d+/.exec(text) ?? 0) * 1000)
  );
}

const EXPECTED_INSTANT = 'expected an instant, such as 2027-03-04T09:00:00Z';

export const v1InstantCodec = z.codec(
  z.string(EXPECTED_INSTANT),
  z.number(EXPECTED_INSTANT).refine(isInSupportedRange, EXPECTED_INSTANT),
  {
    decode: parseInstantMs,
    encode: (ms) => new Date(ms).toISOString().replace('.000', ''),
  },
);

export const v1ZoneCodec = z.codec(
  z.string().max(200),
  z.string().min(1, 'expected a time zone, such as Europe/Berlin'),
  {
    decode: (name) => normalizeZoneId(name) ?? '',
    encode: String,
  },
);

/** Returns '' if `text` is invalid or has a UTC offset. A date without a time stays a date. */
function normalizeLocalDateTime(text: string): string {
  const parsed = parseDateTime(text);
  if (isDomainError(parsed) || parsed.offsetMinutes !== null || !isInSupportedRange(toFloatingMs(parsed.localDateTime)))
    return '';
  return parsed.isDateOnly ? parsed.localDateTime.slice(0, 10) : parsed.localDateTime;
}

const createLocalDateTimeCodec = (minLength: number) =>
  z.codec(z.string(), z.string().min(minLength, 'expected a wall time, such as 2027-03-04T09:00:00'), {
    decode: normalizeLocalDateTime,
    encode: String,
  });

const [localDateTime, localDateOrDateTime] = [createLocalDateTimeCodec(19), createLocalDateTimeCodec(10)];

const oneTimeSchema = z.strictObject({ kind: z.literal('once'), at: v1InstantCodec, zone: v1ZoneCodec.nullable() });

const recurringSchema = z.strictObject({
  kind: z.literal('repeat'),
  start: localDateTime,
  zone: v1ZoneCodec,
  rule: z.string(),
  skips: z.array(localDateOrDateTime).max(MAX_EXCLUDED_DATES),
  workingDays: z.strictObject({ mode: z.enum(['only', 'next', 'previous']), region: z.string().max(200) }).optional(),
});

type V1Schedule = z.output<typeof oneTimeSchema | typeof recurringSchema>;

function fromV1Schedule(schedule: V1Schedule): Schedule {
  if (schedule.kind === 'once') return { kind: 'once', atMs: roundUpToSecond(schedule.at), zone: schedule.zone };
  const { start, zone, rule, skips, workingDays } = schedule;
  const recurring: RecurringSchedule = { kind: 'repeat', start, zone, rule, excludedDates: skips };
  if (workingDays) recurring.workingDays = { mode: workingDays.mode, region: workingDays.region };
  return recurring;
}

function toV1Schedule(schedule: Schedule): V1Schedule {
  if (schedule.kind === 'once') return { kind: 'once', at: schedule.atMs, zone: schedule.zone };
  const { start, zone, rule, excludedDates, workingDays } = schedule;
  return {
    kind: 'repeat',
    start,
    zone,
    rule,
    skips: excludedDates,
    workingDays: workingDays && { mode: workingDays.mode, region: workingDays.region },
  };
}

/** iCalendar exports embed this encoding, and derive their UIDs and checksums from it. */
export const v1ScheduleCodec = z.codec(
  z.discriminatedUnion('kind', [oneTimeSchema, recurringSchema]),
  z.custom<Schedule>(),
  { decode: fromV1Schedule, encode: toV1Schedule },
);
