import {
  DAY_MS,
  fromFloatingMs,
  getOffsetMs,
  listOffsetTransitions,
  type OffsetTransition,
  toInstant,
} from '../../time/local-date-time.ts';
import { YEAR_MS } from './expansion-budget.ts';

/** How far ahead transitions are computed. Every date falls on every weekday twice in that time. */
export const TRANSITION_HORIZON_MS = 30 * YEAR_MS;

/** Converts between floating times and instants. */
export interface ZoneResolver {
  /** Null for a zone that the file defines and that no IANA zone matches. */
  zone: string | null;
  toInstant(floatingMs: number): number;
  getOffsetMs(atMs: number): number;
  /** The transitions of the last year and of the future. */
  listTransitions(): OffsetTransition[];
}

export function createIanaZoneResolver(zone: string, nowMs: number): ZoneResolver {
  let transitions: OffsetTransition[] | undefined;
  return {
    zone,
    toInstant: (floatingMs) => toInstant(fromFloatingMs(floatingMs), zone),
    getOffsetMs: (atMs) => getOffsetMs(atMs, zone),
    listTransitions: () =>
      (transitions ??= listOffsetTransitions(zone, nowMs - YEAR_MS, nowMs + TRANSITION_HORIZON_MS)),
  };
}

/** `transitions` are sorted, and `firstOffsetMs` applies before the first. */
export function createTransitionResolver(firstOffsetMs: number, transitions: OffsetTransition[]): ZoneResolver {
  const getOffsetAfter = (transition: OffsetTransition | undefined) => transition?.toMs ?? firstOffsetMs;
  return {
    zone: null,
    // Both a skipped and a repeated local time use the offset before the transition.
    toInstant: (floatingMs) =>
      floatingMs -
      getOffsetAfter(transitions.findLast(({ atMs, fromMs, toMs }) => atMs + Math.max(fromMs, toMs) <= floatingMs)),
    getOffsetMs: (ms) => getOffsetAfter(transitions.findLast(({ atMs }) => atMs <= ms)),
    listTransitions: () => transitions,
  };
}

/** Whether `zone` has the same UTC offsets as `resolver` for the next five years. */
export function matchesZoneOffsets(zone: string, resolver: ZoneResolver, nowMs: number): boolean {
  const hasSameOffset = (atMs: number) => getOffsetMs(atMs, zone) === resolver.getOffsetMs(atMs);
  for (let atMs = nowMs; atMs < nowMs + 5 * YEAR_MS; atMs += 25 * DAY_MS) if (!hasSameOffset(atMs)) return false;
  return resolver
    .listTransitions()
    .filter(({ atMs }) => atMs > nowMs && atMs < nowMs + 5 * YEAR_MS)
    .every(({ atMs }) => hasSameOffset(atMs - 1000) && hasSameOffset(atMs + 1000));
}
