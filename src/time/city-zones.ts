import cityTimezones from 'city-timezones';
import { getOffsetMs } from './local-date-time.ts';
import { normalizeGeographicName } from './zone-names.ts';

/** A smaller city matches only with its state or country, because its name alone is more likely another word. */
const MIN_UNQUALIFIED_POPULATION = 50_000;
/** A group of cities with this many times the population of the next group is the only match. */
const DOMINANT_POPULATION_RATIO = 15;
const MAX_CANDIDATES = 8;

/** Names that are more often common words. They match only when qualified, as in "Nice, France". */
const COMMON_WORD_NAMES = new Set(
  `alliance bath bay bend best boo buy cape capital center central centre coast colon commerce delta east eastern
  enterprise federal gay gap hail hit home hope independence lakes male man mango mary mascara mission mobile mon
  moron most nice normal north northern orange pest plateau pool reading red rivers sale salt same split south southern
  spring springs stoke surprise tame turbo union unity van west western young`.split(/\s+/),
);

const COUNTRY_ALIASES: Record<string, string[]> = { US: ['us', 'usa', 'america'], GB: ['uk', 'england', 'scotland'] };
const countryNames = new Intl.DisplayNames('en', { type: 'region' });

// Some rows have no zone, or a number in place of a country code.
const CITIES = cityTimezones.cityMapping
  .filter((city) => city.timezone)
  .map(({ city, city_ascii, province, country, iso2, state_ansi, pop, timezone }) => {
    const code = /^[A-Z]{2}$/.test(iso2) ? iso2 : 'ZZ';
    return {
      names: [normalizeGeographicName(city), normalizeGeographicName(city_ascii)],
      state: normalizeGeographicName(province ?? ''),
      countries: [
        normalizeGeographicName(country),
        normalizeGeographicName(countryNames.of(code) ?? country),
        ...(COUNTRY_ALIASES[code] ?? []),
      ],
      codes: [code, state_ansi ?? code].map(normalizeGeographicName),
      population: Math.max(pop, 1),
      zone: timezone,
    };
  });

type City = (typeof CITIES)[number];

/** Returns the zones of a city, state or country, optionally followed by its state or country. Most likely first. */
export function findZonesByGeographicName(query: string): string[] {
  const groups = groupByOffsets(findCities(query));
  const [first = [], second = []] = groups;
  const groupCount = sumPopulation(first) >= DOMINANT_POPULATION_RATIO * sumPopulation(second) ? 1 : MAX_CANDIDATES;
  return groups.slice(0, groupCount).flatMap(([largest]) => largest?.zone ?? []);
}

function findCities(query: string): City[] {
  const name = normalizeGeographicName(query);
  const unqualifiedMatches = COMMON_WORD_NAMES.has(name) ? [] : CITIES.filter((city) => matchesName(city, name));
  if (sumPopulation(unqualifiedMatches) >= MIN_UNQUALIFIED_POPULATION) return unqualifiedMatches;
  const qualifiedMatches = CITIES.filter((city) => matchesQualifiedName(city, name));
  if (qualifiedMatches.length > 0) return qualifiedMatches;
  // For a town that is not in the index, fall back to the state or country after the comma.
  const region = normalizeGeographicName(/,([^,]+)$/.exec(query)?.[1] ?? '');
  if (region.length < 3 || COMMON_WORD_NAMES.has(region)) return [];
  return CITIES.filter(({ state, countries }) => state === region || countries.includes(region));
}

function matchesName({ names, state, countries }: City, name: string): boolean {
  // Two-letter names are too often words: Ho and Wa are cities.
  return countries.includes(name) || (name.length > 2 && (names.includes(name) || state === name));
}

/** True if `name` is the city or its state, followed by enclosing regions: "portland maine usa". */
function matchesQualifiedName({ names, state, countries, codes }: City, name: string): boolean {
  const qualifiers = [state, ...countries, ...codes].filter(Boolean);
  const stripPrefixes = (text: string, prefixes: string[]) =>
    prefixes.flatMap((prefix) => (prefix && text.startsWith(`${prefix} `) ? text.slice(prefix.length + 1) : []));
  return stripPrefixes(name, [...names, state]).some((rest) =>
    [rest, ...stripPrefixes(rest, qualifiers)].some((qualifier) => qualifiers.includes(qualifier)),
  );
}

/** Groups cities whose January and July offsets are equal. Groups and their cities are in descending population. */
function groupByOffsets(cities: City[]): City[][] {
  const groups = Map.groupBy(
    cities.toSorted((a, b) => b.population - a.population),
    ({ zone }) => [0, 6].map((month) => getOffsetMs(Date.UTC(2030, month), zone)).join(),
  );
  return [...groups.values()].sort((a, b) => sumPopulation(b) - sumPopulation(a));
}

function sumPopulation(cities: City[]): number {
  return cities.reduce((sum, city) => sum + city.population, 0);
}
