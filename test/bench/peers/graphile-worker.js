import { Logger, makeWorkerUtils, run } from 'graphile-worker';

/** The preset of its performance page, with a poll twenty times as frequent as its default. */
const PRESET = {
  concurrentJobs: 24,
  maxPoolSize: 25,
  localQueue: { size: 500 },
  completeJobBatchDelay: 0,
  failJobBatchDelay: 0,
  pollInterval: 100,
};

export async function open({ postgresUrl }, name) {
  const options = { connectionString: postgresUrl, logger: new Logger(() => () => {}) };
  const utils = await makeWorkerUtils(options);
  return {
    schedule: (dues) =>
      utils.addJobs(dues.map((dueMs, index) => ({ identifier: name, payload: { index }, runAt: new Date(dueMs) }))),
    work: (onJob) => run({ ...options, preset: { worker: PRESET }, taskList: { [name]: ({ index }) => onJob(index) } }),
  };
}
