import { setTimeout as sleep } from 'node:timers/promises';
import { createTextReply, createToolUseReply, getLastToolResults } from '../../fakes/claude.ts';
import { startFakeDiscord } from '../../fakes/discord/platform.ts';
import type { FakePlatform } from '../../fakes/platform.ts';
import { startFakeSlack } from '../../fakes/slack/platform.ts';
import { measureReplyMs, startInstallation } from '../installation.ts';
import { type Figure, runInterleaved, type Scenario } from '../measure.ts';
import { createPlainLoop } from '../plain-loop.ts';

const MODEL_MS = 500;
const ALLOWANCE_MS = 25;
const MESSAGES_PER_ROUND = 3;

/** Serves the minimal loop through Nudge's own adapter, so that both have the same platform overhead. */
async function servePlainLoop(fakePlatform: FakePlatform, loop: ReturnType<typeof createPlainLoop>) {
  const adapter = fakePlatform.createAdapter();
  const handleMessage = async ({ location, segments, id }) => {
    await loop(segments.join(''));
    await adapter.send(
      location,
      { blocks: [{ kind: 'line', spans: ['Reminder set'] }], pings: [] },
      id.replace('.', ''),
    );
  };
  await adapter.start({
    receiveEvent: async (message) => void handleMessage(message),
    listCatchUpCursors: async () => [],
  });
  return adapter;
}

export const measure: Scenario = async (bench) => {
  const { fakePlatforms, claude, startServer } = await startInstallation(bench);
  claude.respond((body) => ({
    ...(getLastToolResults(body).length > 0
      ? createTextReply('OK')
      : createToolUseReply('set_reminder', { text: 'Stretch', in: `PT${claude.requests.length}H` })),
    delayMs: MODEL_MS,
  }));
  const nudge = await startServer();
  const figures: Figure[] = [];
  for (const fakePlatform of fakePlatforms) {
    const baselinePlatform = await (fakePlatform.platform === 'slack' ? startFakeSlack() : startFakeDiscord());
    const adapter = await servePlainLoop(baselinePlatform, createPlainLoop(claude.env));
    let requestCount = 0;
    const createMeasurement = (target: FakePlatform, text: string, modelCalls: number) => async () => {
      const before = claude.requests.length;
      const ms = await measureReplyMs(target, target.users.requester, `${text} ${++requestCount}`, /Reminder set/);
      // Lets the turn end, and stays within the channel's rate limit.
      await sleep(2 * MODEL_MS);
      if (claude.requests.length - before !== modelCalls) throw new Error(`"${text}" took the wrong path`);
      return ms;
    };
    const { plain, throughClaude, baseline } = await runInterleaved(bench.rounds * MESSAGES_PER_ROUND, {
      plain: createMeasurement(fakePlatform, 'remind me in 2 days at 9am to water fern', 0),
      throughClaude: createMeasurement(fakePlatform, 'give me a poke once the dust has settled on job', 2),
      baseline: createMeasurement(baselinePlatform, 'remind me in 2 days at 9am to water fern', 2),
    });
    await adapter.stop();
    const shared = { unit: 'ms', against: 'the plain loop', baseline };
    figures.push(
      { what: `Plain request on ${fakePlatform.platform}`, ...shared, nudge: plain, target: ALLOWANCE_MS },
      {
        what: `Through Claude on ${fakePlatform.platform}`,
        ...shared,
        nudge: throughClaude,
        target: MODEL_MS + ALLOWANCE_MS,
      },
    );
  }
  await nudge.stop();
  return figures;
};
