import { LRUCache } from 'lru-cache';
import { type DestinationStream, type Logger, pino } from 'pino';

const WARN_LEVEL = 40;
const ERROR_LEVEL = 50;
/** A persistent failure recurs on every tick and for every queued message. */
const MAX_REPEATS_PER_MINUTE = 5;

/** An error message can contain user text or a token, so only those of database and system errors are logged. */
function serializeError(error: unknown) {
  if (!(error instanceof Error)) return { type: typeof error };
  const { code, syscall } = error as NodeJS.ErrnoException;
  const isMessageSafe = syscall !== undefined || /^(SQLITE|POSTGRES)_/.test(String(code));
  const stack = error.stack?.slice(error.stack.indexOf(error.message) + error.message.length).trim();
  return { type: error.constructor.name, code, ...(isMessageSafe && { message: error.message }), stack };
}

/** `onError` is also called for errors that are suppressed as repeats. */
export function createLogger(
  level: string,
  destination: DestinationStream = process.stderr,
  onError?: () => void,
): Logger {
  const repeats = new LRUCache<string, { count: number }>({ max: 500, ttl: 60_000 });
  function isOverRepeatLimit([fields, message]: unknown[]) {
    const key = `${Object(fields).platform} ${message ?? fields}`;
    const counter = repeats.get(key) ?? { count: 0 };
    if (counter.count === 0) repeats.set(key, counter);
    return ++counter.count > MAX_REPEATS_PER_MINUTE;
  }
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      hooks: {
        logMethod(logArguments, write, severity) {
          if (severity >= ERROR_LEVEL) onError?.();
          if (severity < WARN_LEVEL || !isOverRepeatLimit(logArguments)) write.apply(this, logArguments);
        },
      },
      serializers: { err: serializeError },
    },
    destination,
  );
}
