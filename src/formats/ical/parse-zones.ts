import { isDomainError } from '../../lib/errors.ts';
import type { OffsetTransition } from '../../time/local-date-time.ts';
import {
  fromFloatingMs,
  getOffsetMs,
  HOUR_MS,
  MINUTE_MS,
  parseDateTime,
  toFloatingMs,
} from '../../time/local-date-time.ts';
import { normalizeRule } from '../../time/normalize-rule.ts';
import { parseRule } from '../../time/rule.ts';
import { COMMON_ZONES, findZoneByName, findZoneByOffset, normalizeZoneId } from '../../time/zones.ts';
import type { FileParseOptions } from '../file-format.ts';
import { findWindowsZone } from '../windows-zones.ts';
import { type CalendarComponent, getProperties, getPropertyText } from './components.ts';
import { type ExpansionBudget, YEAR_MS } from './expansion-budget.ts';
import {
  createIanaZoneResolver,
  createTransitionResolver,
  matchesZoneOffsets,
  TRANSITION_HORIZON_MS,
  type ZoneResolver,
} from './zone-resolver.ts';

/** Finds the resolver for a TZID in one calendar. Returns null if the zone is unknown. */
export type ZoneResolverLookup = (tzid: string) => ZoneResolver | null;

/** Real zones have at most four transitions a year, and a few hundred in total. */
const MAX_TRANSITIONS = 1000;

/**
 * A known zone name takes precedence over the file's VTIMEZONE, which is often years out of date. `ianaResolvers` is
 * a cache shared by the calendars of a file.
 */
export function createZoneResolverLookup(
  calendar: CalendarComponent,
  ianaResolvers: Map<string, ZoneResolver>,
  options: FileParseOptions,
  budget: ExpansionBudget,
): ZoneResolverLookup {
  const { nowMs } = options;
  const definitions = new Map(
    calendar.children.filter(({ name }) => name === 'VTIMEZONE').map((zone) => [getPropertyText(zone, 'tzid'), zone]),
  );
  const getIanaResolver = (zone: string) =>
    ianaResolvers.getOrInsertComputed(zone, () => createIanaZoneResolver(zone, nowMs));
  const findResolver = (tzid: string): ZoneResolver | null => {
    if (ianaResolvers.has(tzid)) return getIanaResolver(tzid);
    budget.chargeEntries(25);
    const zone = findZoneByTzid(tzid);
    if (zone) return getIanaResolver(zone);
    const definition = definitions.get(tzid);
    const definedResolver = definition && parseZoneDefinition(definition, nowMs, budget);
    const labelZone = findZoneByLabel(tzid, nowMs);
    if (!definedResolver) return labelZone ? getIanaResolver(labelZone) : null;
    const likelyZones = [getPropertyText(definition, 'x-lic-location'), labelZone, options.zone].map((name) =>
      normalizeZoneId(name ?? ''),
    );
    budget.chargeEntries(75);
    const candidates = [...likelyZones, ...COMMON_ZONES, ...Intl.supportedValuesOf('timeZone')];
    const match = normalizeZoneId(
      candidates.find((zone) => zone && matchesZoneOffsets(zone, definedResolver, nowMs)) ?? '',
    );
    return match ? getIanaResolver(match) : definedResolver;
  };
  const resolversByTzid = new Map<string, ZoneResolver | null>();
  return (tzid) => resolversByTzid.getOrInsertComputed(tzid, findResolver);
}

/** Accepts an IANA name, optionally after a prefix such as /mozilla.org/20050126_1/, or a Windows name. */
function findZoneByTzid(tzid: string): string | null {
  const path = tzid.split('/');
  const suffixes = [3, 2, 1].map((length) => path.slice(-length).join('/'));
  return suffixes.map(normalizeZoneId).find(Boolean) ?? findWindowsZone(tzid);
}

/** Accepts a display name, such as "Eastern Time", "UTC+01" or "(UTC+10:00) Canberra, Melbourne, Sydney". */
function findZoneByLabel(tzid: string, nowMs: number): string | null {
  const [, offset, cities] = /^\((?:UTC|GMT) ?([+-]\d\d[:.]?\d\d)?\)(.{1,200})$/i.exec(tzid) ?? [];
  if (!cities) return tzid.length > 200 ? null : findZoneByName(tzid);
  const standardMs = offset ? parseUtcOffsetMs(offset) : 0;
  const getStandardOffsetMs = (zone: string) =>
    Math.min(...[0, 1, 2].map((third) => getOffsetMs(nowMs + (third * YEAR_MS) / 3, zone)));
  const zones = cities.split(/[,:(/]/).flatMap((city) => findZoneByName(city) ?? []);
  // UTC is the last choice: "Greenwich Mean Time: Dublin, Edinburgh, Lisbon, London" has daylight saving time.
  const matchingZones = zones.filter((zone) => getStandardOffsetMs(zone) === standardMs);
  return matchingZones.find((zone) => zone !== 'UTC') ?? matchingZones[0] ?? null;
}

function parseUtcOffsetMs(text: string): number {
  const [, sign, hours, minutes, seconds = 0] = /^([+-])([01]\d)[:.]?(\d\d)(\d\d)?$/.exec(text) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * HOUR_MS + Number(minutes) * MINUTE_MS + Number(seconds) * 1000);
}

function parseZoneDefinition(
  definition: CalendarComponent,
  nowMs: number,
  budget: ExpansionBudget,
): ZoneResolver | null {
  const transitions: OffsetTransition[] = [];
  for (const observance of definition.children) {
    const [fromMs, toMs] = [
      parseUtcOffsetMs(getPropertyText(observance, 'tzoffsetfrom')),
      parseUtcOffsetMs(getPropertyText(observance, 'tzoffsetto')),
    ];
    for (const floatingMs of iterateOnsets(observance, fromMs, nowMs, budget)) {
      if (Number.isNaN(floatingMs + fromMs + toMs) || transitions.length > MAX_TRANSITIONS) return null;
      transitions.push({ atMs: floatingMs - fromMs, fromMs, toMs });
    }
  }
  const [first] = transitions.sort((a, b) => a.atMs - b.atMs);
  if (!first) return null;
  const resolver = createTransitionResolver(first.fromMs, transitions);
  const isFixed = transitions.every(({ fromMs, toMs }) => fromMs === first.toMs && toMs === first.toMs);
  return isFixed
    ? { ...resolver, zone: findZoneByOffset(first.toMs / MINUTE_MS), listTransitions: () => [] }
    : resolver;
}

/** Yields the onsets of a STANDARD or DAYLIGHT observance, in the local time before each. NaN is an invalid value. */
function* iterateOnsets(
  observance: CalendarComponent,
  offsetMs: number,
  nowMs: number,
  budget: ExpansionBudget,
): Generator<number> {
  const parseFloatingMs = (text: string) => {
    const time = parseDateTime(text);
    return isDomainError(time) ? Number.NaN : toFloatingMs(time.localDateTime);
  };
  const startMs = parseFloatingMs(getPropertyText(observance, 'dtstart'));
  yield startMs;
  for (const { value } of getProperties(observance, 'rdate')) yield* value.split(',').map(parseFloatingMs);
  const ruleText = getPropertyText(observance, 'rrule');
  if (!ruleText) return;
  const rule = parseRule(ruleText, 'UTC');
  if (isDomainError(rule) || rule.freq !== 'YEARLY' || isDomainError(normalizeRule(rule, startMs)))
    return yield Number.NaN;
  const untilMs = rule.until ? toFloatingMs(rule.until) + Math.max(0, offsetMs) : nowMs + TRANSITION_HORIZON_MS;
  const lastMs = Math.min(untilMs, nowMs + TRANSITION_HORIZON_MS);
  const anchoredRule = { startMs, rule: { ...rule, until: fromFloatingMs(lastMs) } };
  yield* budget.iterateTimes(anchoredRule, Math.min(lastMs, nowMs) - 2 * YEAR_MS);
}
