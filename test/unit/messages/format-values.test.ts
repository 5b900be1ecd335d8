import { afterEach, expect, it, vi } from 'vitest';
import { formatInstant, formatTimeSpan } from '../../../src/messages/format-values.ts';
import { formatInstantForModel, formatIsoInstant } from '../../../src/time/format.ts';
import { HOST_ZONES } from '../time/schedule-builders.ts';

afterEach(() => vi.unstubAllEnvs());

it.each(HOST_ZONES)('formats identically on a host in %s, also inside a gap of the host zone', (hostZone) => {
  vi.stubEnv('TZ', hostZone);
  const atMs = Date.parse('2027-01-07T14:00:00Z');
  expect(formatInstant('en', atMs, 'America/New_York', 'datetime')).toBe('Thu 7 Jan 2027, 9:00 AM EST');
  expect(formatInstant('en', atMs + 5000, 'Europe/Berlin', 'time')).toBe('3:00:05 PM CET');
  expect(formatInstant('en', atMs, 'Asia/Kathmandu', 'time')).toBe('7:45 PM UTC+5:45');
  expect(formatIsoInstant(atMs, 'America/St_Johns')).toBe('2027-01-07T10:30:00-03:30');
  expect(formatIsoInstant(atMs, 'UTC')).toBe('2027-01-07T14:00:00+00:00');
  expect(formatInstantForModel(atMs, 'America/New_York')).toBe(
    'Thursday 2027-01-07 09:00:00 America/New_York (UTC-05:00)',
  );
  for (const date of ['2027-03-14', '2027-03-28', '2027-10-03']) {
    expect(formatInstant('en', Date.parse(`${date}T02:15Z`), 'UTC', 'time')).toBe('2:15 AM UTC');
  }
});

it.each([
  [0, '0 seconds'],
  [45, '45 seconds'],
  [90, '1 minute 30 seconds'],
  [5400, '1 hour 30 minutes'],
  [7203, '2 hours'],
  [-7200, '2 hours'],
  [86_399, '1 day'],
  [3 * 86_400 + 600, '3 days'],
])('formats a span of %i seconds as "%s"', (seconds, text) => expect(formatTimeSpan('en', seconds * 1000)).toBe(text));
