import { pino } from 'pino';
import type { Db } from '../../db/schema.ts';
import { createOutboxWorker } from '../../src/delivery/outbox-worker.ts';
import { createScheduler } from '../../src/scheduler/process-due.ts';

/** A scheduler whose outbox worker has no adapter, so every delivery stays `waiting`. */
export function createSchedulerWithoutSends(db: Db, now: () => number) {
  const dependencies = { db, now, adapters: new Map(), areWorkersPaused: () => true, log: pino({ enabled: false }) };
  return createScheduler({ db, now, platforms: ['slack', 'discord'], outbox: createOutboxWorker(dependencies, null) });
}

export const runSchedulerPass = (db: Db, nowMs: number) =>
  createSchedulerWithoutSends(db, () => nowMs).processDueReminders();
