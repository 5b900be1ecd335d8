import { isDomainError } from '../../../src/lib/errors.ts';
import { formatError } from '../../../src/messages/format.ts';
import { formatIsoInstant } from '../../../src/time/format.ts';
import { resolveSchedule } from '../../../src/time/resolve-schedule.ts';
import { listNextOccurrences } from '../../../src/time/schedule.ts';

export const HOST_ZONES = ['UTC', 'America/Los_Angeles', 'Europe/Berlin', 'Australia/Sydney', 'Australia/Lord_Howe'];

/** The default request time is Saturday 2 January 2027 at 10:17 in New York. */
export function createScheduleContext(requestedAt = '2027-01-02T15:17:00Z', zone: string | null = 'America/New_York') {
  return { zone, requestedAtMs: Date.parse(requestedAt), nowMs: Date.parse(requestedAt), defaultTime: '09:00' };
}

export function unwrapResult(result) {
  if (isDomainError(result)) throw new Error(`${result.code}: ${formatError('en', result)}`);
  return result;
}

export function buildSchedule(input, context = createScheduleContext()) {
  return unwrapResult(resolveSchedule(input, context));
}

/** Formats the next occurrences as local times, to the minute, omitting the year 2027. */
export function listLocalTimes(schedule, count, context = createScheduleContext()) {
  return listNextOccurrences(schedule, context.requestedAtMs, count).map((atMs) =>
    formatIsoInstant(atMs, schedule.zone).slice(0, 16).replace('2027-', '').replace('T', ' '),
  );
}

export function listUtcTimes(schedule, count, context = createScheduleContext()) {
  return listNextOccurrences(schedule, context.requestedAtMs, count).map((atMs) =>
    new Date(atMs).toISOString().replace(':00.000', ''),
  );
}
