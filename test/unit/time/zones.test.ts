import { describe, expect, it } from 'vitest';
import { getOffsetMs } from '../../../src/time/local-date-time.ts';
import { FRACTIONAL_OFFSET_ZONES, ZONE_ALIASES } from '../../../src/time/zone-names.ts';
import { COMMON_ZONES, findZoneByName, findZones, normalizeZoneId } from '../../../src/time/zones.ts';

describe('normalizeZoneId', () => {
  it.each([
    ['america/new_york', 'America/New_York'],
    ['US/Pacific', 'America/Los_Angeles'],
    ['Asia/Kolkata', 'Asia/Kolkata'],
    ['asia/calcutta', 'Asia/Kolkata'],
    ['EUROPE/KYIV', 'Europe/Kyiv'],
    ['Etc/UTC', 'UTC'],
    ['utc', 'UTC'],
    ['Japan', 'Asia/Tokyo'],
    ['BST', null],
    ['Mars/Olympus', null],
    ['+02:00', null],
    ['', null],
  ])('parses "%s" as %s', (name, zone) => expect(normalizeZoneId(name)).toBe(zone));

  it('returns every listed zone unchanged', () => {
    for (const zone of [...COMMON_ZONES, ...Object.keys(ZONE_ALIASES)]) expect(normalizeZoneId(zone)).toBe(zone);
    expect(new Set(COMMON_ZONES).size).toBeLessThanOrEqual(25);
  });
});

describe('findZoneByName', () => {
  it.each([
    ['EST', 'America/New_York'],
    ['Pacific Standard Time', 'America/Los_Angeles'],
    ['CET', 'Europe/Berlin'],
    ['BST', 'Europe/London'],
    ['New York time', 'America/New_York'],
    ['São Paulo', 'America/Sao_Paulo'],
    ['Indian Standard Time', 'Asia/Kolkata'],
    ['America/Los Angeles', 'America/Los_Angeles'],
    ['UTC+0', 'UTC'],
    ...['IST', 'CST', 'Washington', 'UTC+15', 'indian', 'turkey', 'time', 'constructor', '+1'].map((query) => [
      query,
      null,
    ]),
  ])('parses "%s" as %s', (query, zone) => expect(findZoneByName(query)).toBe(zone));

  it.each([
    ['UTC+2', 120],
    ['gmt -8', -480],
    ['+09:00', 540],
    ['UTC+5:30', 330],
    ...[...FRACTIONAL_OFFSET_ZONES.keys()].map((minutes) => [
      `UTC${minutes < 0 ? '-' : '+'}${Math.abs(Math.trunc(minutes / 60))}:${Math.abs(minutes % 60)}`,
      minutes,
    ]),
  ])('keeps %s at that offset all year', (query, minutes) => {
    for (const month of [0, 6])
      expect(getOffsetMs(Date.UTC(2027, month), findZoneByName(query))).toBe(minutes * 60_000);
  });
});

describe('findZones', () => {
  it.each([
    ["I'm in Munich.", 'Europe/Berlin'],
    ['zürich', 'Europe/Zurich'],
    ['Texas', 'America/Chicago'],
    ['the Netherlands', 'Europe/Amsterdam'],
    ['Ukraine', 'Europe/Kyiv'],
    ['Portland, Maine', 'America/New_York'],
    ['austin tx usa', 'America/Chicago'],
    ['London, Ontario', 'America/Toronto'],
    ['Paris, Texas', 'America/Chicago'],
    ['Nice, France', 'Europe/Paris'],
    ['eastern time please', 'America/New_York'],
  ])('finds exactly one zone for "%s"', async (query, zone) => expect(await findZones(query)).toEqual([zone]));

  it.each([
    ['Birmingham', ['Europe/London', 'America/Chicago']],
    ['Georgia', ['America/New_York', 'Asia/Tbilisi']],
    ['IST', ['Asia/Kolkata', 'Asia/Jerusalem']],
    ['USA', ['America/New_York', 'America/Chicago']],
  ])('finds several zones for %s', async (query, zones) => expect((await findZones(query)).slice(0, 2)).toEqual(zones));

  it.each([
    'thanks',
    'no',
    'help',
    'ok',
    'hi',
    'nice',
    'never mind',
    'cancel',
    'why?',
    'oh man',
    'no, ok',
    '',
    '👍',
    '5',
  ])('finds nothing in "%s"', async (query) => expect(await findZones(query)).toEqual([]));
});
