import { Queue, Worker } from 'bullmq';

/** Its docs advise a concurrency of 100 to 300 for jobs that wait on the network. */
export async function open({ redisPort }, name) {
  const connection = { host: '127.0.0.1', port: redisPort };
  const queue = new Queue(name, { connection });
  return {
    async schedule(dues) {
      const timestamp = Date.now();
      const jobs = dues.map((dueMs, index) => ({
        name,
        data: { index },
        opts: { timestamp, delay: dueMs - timestamp },
      }));
      for (let from = 0; from < jobs.length; from += 1000) await queue.addBulk(jobs.slice(from, from + 1000));
    },
    async work(onJob) {
      const options = { connection, concurrency: 300, removeOnComplete: { count: 0 } };
      await new Worker(name, async ({ data }) => onJob(data.index), options).waitUntilReady();
    },
  };
}
