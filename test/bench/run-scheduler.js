// One round of one scheduler, in a process of its own. Prints how late each job was, in milliseconds.
const { module, services, count, seconds } = JSON.parse(process.argv[2]);
/** Long enough for every scheduler to store its jobs and start. */
const LEAD_MS = 2000 + count / 5;

const scheduler = await (await import(module)).open(services, `bench${process.pid}`);
const firstMs = Math.ceil((Date.now() + LEAD_MS) / 1000) * 1000;
const dueTimes = Array.from({ length: count }, (_, index) => firstMs + Math.floor((index * seconds) / count) * 1000);
await scheduler.schedule(dueTimes);

// Date.now() has only whole milliseconds.
const offsetMs = performance.timeOrigin;
const latenessMs = new Map();
await scheduler.work((index) => {
  if (latenessMs.has(index)) throw new Error(`Job ${index} ran twice`);
  latenessMs.set(index, offsetMs + performance.now() - dueTimes[index]);
  if (latenessMs.size === count) process.stdout.write(JSON.stringify([...latenessMs.values()]), () => process.exit());
});
if (Date.now() > firstMs) throw new Error('The jobs were due before the worker was ready');
