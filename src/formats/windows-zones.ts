import { normalizeZoneId } from '../time/zones.ts';
import table from './windows-zones.json' with { type: 'json' };

// The table is from Unicode's CLDR (Unicode License v3). A test compares it with the cldr-core package.

const ZONES = new Map(Object.entries(table).map(([name, zone]) => [name.toLowerCase(), zone]));

/** Finds the IANA zone for a name that Windows, Outlook and Excel use, such as "GMT Standard Time". */
export const findWindowsZone = (name: string) => normalizeZoneId(ZONES.get(name.toLowerCase()) ?? '');
