import { countRunnableRows } from '../../db/queues.ts';
import type { Db } from '../../db/schema.ts';
import type { Adapter } from '../../src/chat/adapter.ts';
import type { startEngine } from '../../src/engine.ts';
import { awaitWithTimeout } from '../../src/lib/async.ts';

/** Monitors time out after a few seconds, so a probe responds sooner, with the failing check. */
const PROBE_TIMEOUT_MS = 2000;

/**
 * Wraps a database query for a monitor. Concurrent calls share one execution, so none accumulate. The result is
 * undefined if `query` rejects or takes longer than `PROBE_TIMEOUT_MS`.
 */
export function createSingleFlightProbe<Result>(query: () => Promise<Result>): () => Promise<Result | undefined> {
  let inFlight: Promise<Result | undefined> | undefined;
  return () => {
    inFlight ??= awaitWithTimeout(PROBE_TIMEOUT_MS, query())
      .catch(() => undefined)
      .finally(() => {
        inFlight = undefined;
      });
    return inFlight;
  };
}

/** A restart does not fix an unavailable database or platform, so only readiness depends on them. */
export function createHealthChecks(db: Db, engine: ReturnType<typeof startEngine>, adapters: Adapter[]) {
  const probeDatabase = createSingleFlightProbe(() => countRunnableRows(db, 'inbox', ['terminal']));
  return {
    liveness: async () => ({ timer: engine.isTicking() }),
    readiness: async () => ({
      database: (await probeDatabase()) !== undefined,
      tick: engine.isSchedulerProgressing(),
      inbox: engine.isQueueProgressing('inbox'),
      outbox: engine.isQueueProgressing('outbox'),
      ...Object.fromEntries(adapters.map((adapter) => [adapter.platform, adapter.isConnected()])),
    }),
  };
}
