import { PgBoss } from 'pg-boss';

/** Half a second is the shortest poll that it allows. */
export async function open({ postgresUrl }, name) {
  const boss = await new PgBoss(postgresUrl).start();
  await boss.createQueue(name);
  return {
    schedule: (dues) =>
      boss.insert(
        name,
        dues.map((dueMs, index) => ({ data: { index }, startAfter: new Date(dueMs) })),
      ),
    work: (onJob) =>
      boss.work(name, { batchSize: 500, pollingIntervalSeconds: 0.5, burstWhenBatchFull: true }, async (jobs) => {
        for (const { data } of jobs) onJob(data.index);
      }),
  };
}
