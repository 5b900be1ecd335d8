import { TZDateMini } from '@date-fns/tz/date/mini';
import { format } from 'date-fns/format';
import type { Locale as DateFnsLocale } from 'date-fns/locale';
import { formatTimeOfDay, getOffsetMs, type LocalDateTime, toFloatingMs, toLocalDateTime } from './local-date-time.ts';

// Formats for files and for the model. Formats that users read are in src/messages/format-values.ts.

/** Formats `localDateTime` with a date-fns `pattern` that has no zone token. The host's zone has no effect. */
export function formatLocalDateTime(localDateTime: LocalDateTime, pattern: string, locale?: DateFnsLocale): string {
  return format(new TZDateMini(toFloatingMs(localDateTime), 'UTC'), pattern, { locale });
}

/** Formats an instant as "2027-01-07T09:00:00-05:00". */
export function formatIsoInstant(atMs: number, zone: string): string {
  return toLocalDateTime(atMs, zone) + formatOffset(atMs, zone);
}

/** Formats an instant as "Thursday 2027-01-07 09:00:00 America/New_York (UTC-05:00)". */
export function formatInstantForModel(atMs: number, zone: string): string {
  const dateTime = formatLocalDateTime(toLocalDateTime(atMs, zone), 'EEEE yyyy-MM-dd HH:mm:ss');
  return `${dateTime} ${zone} (UTC${formatOffset(atMs, zone)})`;
}

function formatOffset(atMs: number, zone: string): string {
  const offsetMs = getOffsetMs(atMs, zone);
  return (offsetMs < 0 ? '-' : '+') + formatTimeOfDay(Math.abs(offsetMs));
}
