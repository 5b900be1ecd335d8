// NUDGE_DATABASE is the path of a SQLite file or the URL of a PostgreSQL database, which may contain a password.

export const isPostgresUrl = (pathOrUrl: string) => /^postgres(ql)?:\/\//i.test(pathOrUrl);

/** Other connection string formats. Treated as a path, they would put a password in a file name. */
const NOT_A_PATH = /:\/\/|^(postgres(ql)?:|:memory:$)|\b(host|dbname|password)=/i;

/** Null if the URL is invalid, or if an unescaped character in the password may have been parsed as a delimiter. */
function parsePostgresUrl(url: string) {
  // A URL without a host names a Unix socket in its query parameters.
  const parts = URL.parse(url.replace(/^(\w+:\/\/[^/]*@)\//, '$1localhost/'));
  return parts && !/[@#]/.test(parts.pathname + parts.search + parts.hash) ? parts : null;
}

/**
 * Normalizes `url` for `pg`. Given a space or a stray %, `pg` would encode the existing escapes a second time. It
 * treats each of the replaced SSL modes as `verify-full`, but prints a multi-line warning unless that is explicit.
 */
export function toDriverUrl(url: string): string {
  const escaped = url.replace(/ |%(?![\da-f]{2})/gi, encodeURIComponent);
  if (/[?&]uselibpqcompat=true/.test(url)) return escaped;
  return escaped.replace(/(?<=[?&]sslmode=)(prefer|require|verify-ca)(?=&|$)/, 'verify-full');
}

/** Returns null, or the predicate of an error sentence. It never quotes `pathOrUrl`. */
export function validateDatabasePathOrUrl(pathOrUrl: string): string | null {
  const example = 'postgres://user:password@host:5432/database';
  if (isPostgresUrl(pathOrUrl))
    return parsePostgresUrl(pathOrUrl)
      ? null
      : `must read ${example}. In a password, write / as %2F, ? as %3F, # as %23, @ as %40 and % as %25.`;
  return NOT_A_PATH.test(pathOrUrl)
    ? `must be the path of a SQLite file, such as /var/lib/nudge/nudge.db, or a URL such as ${example}.`
    : null;
}

/** Removes the user, the password and the query parameters from a URL, for display. */
export function redactDatabasePathOrUrl(pathOrUrl: string): string {
  if (!isPostgresUrl(pathOrUrl)) return pathOrUrl;
  const parts = parsePostgresUrl(pathOrUrl);
  return `postgres://${parts ? parts.host + parts.pathname : '…'}`;
}
