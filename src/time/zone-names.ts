/** Maps the obsolete ids that ICU still returns to the current IANA ids. */
export const RENAMED_ZONES = new Map([
  ['Africa/Asmera', 'Africa/Asmara'],
  ['America/Buenos_Aires', 'America/Argentina/Buenos_Aires'],
  ['America/Catamarca', 'America/Argentina/Catamarca'],
  ['America/Coral_Harbour', 'America/Atikokan'],
  ['America/Cordoba', 'America/Argentina/Cordoba'],
  ['America/Godthab', 'America/Nuuk'],
  ['America/Indianapolis', 'America/Indiana/Indianapolis'],
  ['America/Jujuy', 'America/Argentina/Jujuy'],
  ['America/Louisville', 'America/Kentucky/Louisville'],
  ['America/Mendoza', 'America/Argentina/Mendoza'],
  ['Asia/Calcutta', 'Asia/Kolkata'],
  ['Asia/Katmandu', 'Asia/Kathmandu'],
  ['Asia/Rangoon', 'Asia/Yangon'],
  ['Asia/Saigon', 'Asia/Ho_Chi_Minh'],
  ['Atlantic/Faeroe', 'Atlantic/Faroe'],
  ['Europe/Kiev', 'Europe/Kyiv'],
  ['Pacific/Enderbury', 'Pacific/Kanton'],
  ['Pacific/Ponape', 'Pacific/Pohnpei'],
  ['Pacific/Truk', 'Pacific/Chuuk'],
]);

/** IANA's Etc zones cover only whole hours. These zones have the other offsets, in minutes, all year. */
export const FRACTIONAL_OFFSET_ZONES = new Map([
  [-570, 'Pacific/Marquesas'],
  [210, 'Asia/Tehran'],
  [270, 'Asia/Kabul'],
  [330, 'Asia/Kolkata'],
  [345, 'Asia/Kathmandu'],
  [390, 'Asia/Yangon'],
  [525, 'Australia/Eucla'],
  [570, 'Australia/Darwin'],
]);

/**
 * Informal names by zone. "EST" in July means America/New_York, not a fixed offset. A name that is listed under several
 * zones is ambiguous, and those zones are in order of likelihood.
 */
export const ZONE_ALIASES: Record<string, string[]> = {
  UTC: ['utc', 'gmt', 'zulu', 'universal time', 'coordinated universal', 'greenwich mean'],
  'America/New_York': [
    'et',
    'est',
    'edt',
    'eastern',
    'us eastern',
    'east coast',
    'new york',
    'new york city',
    'nyc',
    'ny',
    'dc',
    'washington dc',
    'washington',
  ],
  'America/Chicago': ['ct', 'cst', 'cdt', 'central', 'us central', 'chicago'],
  'America/Denver': ['mt', 'mst', 'mdt', 'mountain', 'us mountain', 'denver'],
  'America/Phoenix': ['mst', 'arizona', 'phoenix'],
  'America/Los_Angeles': [
    'pt',
    'pst',
    'pdt',
    'pacific',
    'us pacific',
    'west coast',
    'los angeles',
    'la',
    'san francisco',
    'sf',
    'bay area',
    'seattle',
    'california',
    'washington',
    'washington state',
  ],
  'America/Anchorage': ['akst', 'akdt', 'alaska'],
  'Pacific/Honolulu': ['hst', 'hawaii', 'honolulu'],
  'America/Halifax': ['ast', 'adt', 'atlantic', 'halifax'],
  'America/St_Johns': ['nst', 'ndt', 'newfoundland'],
  'America/Toronto': ['toronto', 'montreal'],
  'America/Vancouver': ['vancouver'],
  'America/Mexico_City': ['mexico city'],
  'America/Sao_Paulo': ['brt', 'brasilia', 'sao paulo'],
  'Europe/London': [
    'bst',
    'uk',
    'british time',
    'british summer',
    'britain',
    'great britain',
    'england',
    'scotland',
    'wales',
    'northern ireland',
    'london',
  ],
  'Europe/Lisbon': ['western european', 'lisbon'],
  'Europe/Berlin': ['cet', 'cest', 'central european', 'central europe', 'berlin'],
  'Europe/Paris': ['paris'],
  'Europe/Madrid': ['madrid'],
  'Europe/Rome': ['rome'],
  'Europe/Amsterdam': ['amsterdam', 'holland'],
  'Europe/Prague': ['czechia'],
  'Europe/Athens': ['eet', 'eest', 'eastern european'],
  'Europe/Kyiv': ['kyiv', 'kiev'],
  'Europe/Moscow': ['msk', 'moscow'],
  'Africa/Johannesburg': ['sast', 'johannesburg'],
  'Africa/Lagos': ['west africa', 'lagos'],
  'Africa/Nairobi': ['east africa', 'nairobi'],
  'Asia/Dubai': ['uae', 'gulf standard time', 'dubai'],
  'Asia/Riyadh': ['ast', 'riyadh'],
  'Asia/Karachi': ['pkt', 'karachi'],
  'Asia/Kolkata': ['ist', 'india', 'indian time', 'indian standard time', 'delhi', 'mumbai', 'bangalore', 'bengaluru'],
  'Asia/Jerusalem': ['ist', 'israel'],
  'Europe/Dublin': ['ist', 'irish time', 'dublin'],
  'Asia/Jakarta': ['wib', 'jakarta'],
  'Asia/Singapore': ['sgt', 'singapore'],
  'Asia/Hong_Kong': ['hkt', 'hong kong'],
  'Asia/Shanghai': ['cst', 'china', 'beijing', 'shanghai'],
  'Asia/Manila': ['pht', 'manila'],
  'Asia/Seoul': ['kst', 'korea', 'seoul'],
  'Asia/Tokyo': ['jst', 'japan', 'tokyo'],
  'Australia/Perth': ['awst', 'australian western'],
  'Australia/Adelaide': ['acst', 'acdt', 'adelaide'],
  'Australia/Darwin': ['acst'],
  'Australia/Sydney': ['aet', 'aest', 'aedt', 'australian eastern', 'sydney'],
  'Australia/Brisbane': ['aest', 'brisbane'],
  'Australia/Melbourne': ['melbourne'],
  'Pacific/Auckland': ['nz', 'nzt', 'nzst', 'nzdt', 'new zealand', 'auckland'],
};

/** Normalizes `name` for comparison: lower case, without accents or punctuation. */
export function normalizeGeographicName(name: string): string {
  return name
    .normalize('NFD')
    .toLowerCase()
    .replace(/[\p{M}.'’]/gu, '')
    .replace(/[^\p{L}\d]+/gu, ' ')
    .trim()
    .replace(/^the /, '')
    .replace(/^saint /, 'st ');
}
