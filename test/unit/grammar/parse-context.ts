import { buildParseReport } from '../../../cli/commands/parse.ts';
import { toInstant, toLocalDateTime } from '../../../src/time/local-date-time.ts';

export function createParseContext(localTime = '2027-01-06T10:15', zone = 'America/New_York') {
  return { nowMs: toInstant(`${localTime}:00`, zone), zone, defaultTime: '09:00' };
}

/** Wednesday 6 January 2027, 10:15 in New York. */
export const WEDNESDAY_CONTEXT = createParseContext();

/** Returns the reminder text and its due times in the user's zone ("2027-01-07 09:00"), or null if none would be set. */
export function parseReminder(text: string, context = WEDNESDAY_CONTEXT) {
  const result = buildParseReport(text, context);
  if (!result.handled) return null;
  const due = result.next.map((instant) =>
    toLocalDateTime(Date.parse(instant), context.zone).slice(0, 16).replace('T', ' '),
  );
  return { text: result.text, due };
}
