import { isStorageError } from '../../db/dialect.ts';
import type { Db } from '../../db/schema.ts';

/** Another worker has claimed the inbox row, so this worker must not continue the turn. */
export class LeaseLostError extends Error {}

/** `hasLease` says whether this worker still holds the turn's inbox row. */
type LeaseAwareWork<Result> = (tx: Db, hasLease: boolean) => Promise<Result>;

export interface TurnCommitter {
  /** Runs the deferred writes and then `work` in one transaction. Throws `LeaseLostError` if the lease is lost. */
  commit<Result>(work: (tx: Db) => Promise<Result>): Promise<Result>;
  /**
   * Adds `write` to the next commit, which saves a flush to disk. If the turn waits for I/O first, `write` is committed
   * alone in the next iteration of the event loop. It runs even if the lease is lost.
   */
  deferWrite(write: LeaseAwareWork<void>): void;
  /** Resolves when every deferred write has been committed. */
  flushWrites(): Promise<void>;
}

/** Runs the transactions of one turn in sequence. */
export function createTurnCommitter(
  runTransaction: <Result>(work: LeaseAwareWork<Result>) => Promise<Result>,
): TurnCommitter {
  const deferredWrites: LeaseAwareWork<void>[] = [];
  let previousCommit: Promise<unknown> = Promise.resolve();
  let fatalError: unknown;

  async function runCommit<Result>(work: (tx: Db) => Promise<Result>): Promise<Result> {
    if (fatalError) throw fatalError;
    const writes = [...deferredWrites];
    try {
      const committed = await runTransaction(async (tx, hasLease) => {
        for (const write of writes) await write(tx, hasLease);
        return hasLease ? { result: await work(tx) } : null;
      });
      deferredWrites.splice(0, writes.length);
      if (!committed) throw new LeaseLostError();
      return committed.result;
    } catch (error) {
      // The commit may have succeeded without an acknowledgement, so `writes` can be neither repeated nor skipped.
      if (writes.length > 0 && isStorageError(error)) fatalError = error;
      throw error;
    }
  }

  function runInSequence<Result>(operation: () => Promise<Result>): Promise<Result> {
    const result = previousCommit.then(operation);
    previousCommit = result.catch(() => {});
    return result;
  }

  const flushWrites = () =>
    runInSequence(async () => {
      if (deferredWrites.length > 0) await runCommit(async () => {});
    });

  return {
    commit: (work) => runInSequence(() => runCommit(work)),
    deferWrite(write) {
      deferredWrites.push(write);
      // The turn's next commit fails for the same reason, and reports it.
      setImmediate(() => flushWrites().catch(() => {}));
    },
    flushWrites,
  };
}
