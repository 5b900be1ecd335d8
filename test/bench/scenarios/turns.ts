import { setTimeout as sleep } from 'node:timers/promises';
import { createTextReply, createToolUseReply, getLastToolResults } from '../../fakes/claude.ts';
import { createArray } from '../growth.ts';
import { measureReplyMs, startInstallation } from '../installation.ts';
import { type Bench, buildTarget, type Scenario } from '../measure.ts';
import { readCpuMs, readMemoryMiB } from '../process-usage.ts';

const TURN_COUNT = 1000;
/** Enough that no DM reaches its rate limit. */
const USER_COUNT = 100;
/** Lets each turn end before the next message, so that no two turns share a transaction. */
const PAUSE_MS = 10;

/** Sends `TURN_COUNT` requests to a new process, one at a time, alternating between Slack and Discord. */
async function measureTurns(bench: Bench, text: string, modelCallsPerTurn: number) {
  const { fakePlatforms, claude, startServer } = await startInstallation(bench);
  claude.respond((body) =>
    getLastToolResults(body).length > 0
      ? createTextReply('OK')
      : createToolUseReply('set_reminder', { text: 'Stretch', in: `PT${claude.requests.length}H` }),
  );
  const users = createArray(USER_COUNT, (index) => {
    const fakePlatform = fakePlatforms[index % fakePlatforms.length];
    return { fakePlatform, userId: fakePlatform.addUser(`person${index}`, 'Europe/Berlin') };
  });
  const { pid, stop } = await startServer();
  let warmCpuMs = 0;
  for (let index = 0; index < TURN_COUNT; index++) {
    // Each user's first turn is not timed: it fetches a profile, and the very first ones load modules.
    if (index === USER_COUNT) warmCpuMs = readCpuMs(pid);
    const { fakePlatform, userId } = users[index % USER_COUNT];
    await measureReplyMs(fakePlatform, userId, `${text} ${index}`, /Reminder set/);
    await sleep(PAUSE_MS);
  }
  const cpuMs = (readCpuMs(pid) - warmCpuMs) / (TURN_COUNT - USER_COUNT);
  const peakMiB = readMemoryMiB(pid, 'VmHWM');
  await stop();
  const expectedCallCount = TURN_COUNT * modelCallsPerTurn;
  if (claude.requests.length !== expectedCallCount)
    throw new Error(`Expected ${expectedCallCount} model calls for "${text}", got ${claude.requests.length}`);
  return { cpuMs, peakMiB };
}

/** Runs once whatever `bench.rounds` is, because each CPU figure is already a mean of 900 turns. */
export const measure: Scenario = async (bench) => {
  const plain = await measureTurns(bench, 'remind me in 2 days at 9am to water fern', 0);
  const model = await measureTurns(bench, 'give me a poke once the dust has settled on job', 2);
  return [
    { what: 'CPU per plain confirmation', unit: 'ms', nudge: plain.cpuMs, ...buildTarget(7.5) },
    { what: 'CPU per confirmation through Claude', unit: 'ms', nudge: model.cpuMs, ...buildTarget(13) },
    { what: 'Peak resident memory over 1,000 model turns', unit: 'MiB', nudge: model.peakMiB, ...buildTarget(180) },
  ];
};
