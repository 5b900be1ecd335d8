import { setTimeout as sleep } from 'node:timers/promises';
import { startInstallation } from '../installation.ts';
import { roundFigure, type Scenario } from '../measure.ts';
import { readMemoryMiB } from '../process-usage.ts';

/** OpenClaw 2026.9.6, idle with no plugins or channels. It is the one figure that is given and not measured here. */
const OPENCLAW_MIB = 645;
const MINUTES_PER_ROUND = 2;

export const measure: Scenario = async (bench) => {
  const { seedPending, startServer } = await startInstallation(bench);
  await seedPending(1_000_000);
  const nudge = await startServer();
  const samples: number[] = [];
  while (samples.length < bench.rounds * MINUTES_PER_ROUND) {
    await sleep(60_000);
    samples.push(readMemoryMiB(nudge.pid, 'VmRSS'));
  }
  await nudge.stop();
  bench.note(`MiB after each minute: ${samples.map(roundFigure).join(', ')}`);
  const what = 'Idle memory with 1,000,000 pending';
  return [{ what, unit: 'MiB', nudge: Math.max(...samples), against: 'OpenClaw', baseline: OPENCLAW_MIB, target: 150 }];
};
