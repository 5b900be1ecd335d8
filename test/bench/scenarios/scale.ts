import { setTimeout as sleep } from 'node:timers/promises';
import { measureReplyMs, startInstallation, waitForMessage } from '../installation.ts';
import { type Bench, calculateMedian, measureDurationMs, type Scenario } from '../measure.ts';

const USERS_PER_ROUND = 3;
/** Slack's rate limit for one channel. */
const PAUSE_MS = 1000;

/** Resolves with a function that measures each action on Slack for a new user. */
async function startWithPending(bench: Bench, count: number) {
  const { slack, seedPending, startServer } = await startInstallation(bench);
  await seedPending(count);
  const { stop } = await startServer();

  async function measureActions(name: string) {
    const userId = slack.addUser(name, 'Europe/Berlin');
    const due = waitForMessage(slack, slack.getDmChannelId(userId), /^⏰/);
    await measureReplyMs(slack, userId, 'remind me in 1 second to stretch', /Reminder set/);
    const card = await due;
    const tick = card.receivedAtMs % 1000;
    await sleep(PAUSE_MS);
    const set = await measureReplyMs(slack, userId, 'remind me in 2 days at 9am to water the fern', /Reminder set/);
    await sleep(PAUSE_MS);
    const list = await measureReplyMs(slack, userId, 'list', /water the fern/);
    await sleep(PAUSE_MS / 10);
    const home = await measureDurationMs(() => slack.openHome(userId));
    const done = slack.waitFor((message) => message === card && /Done:/.test(message.text));
    const button = await measureDurationMs(() => Promise.all([slack.pressButton(userId, card, 'Done'), done]));
    return { Tick: tick, Set: set, List: list, Button: button, Home: home };
  }
  return { measureActions, stop, samples: [] };
}

export const measure: Scenario = async (bench) => {
  const sizes = [await startWithPending(bench, 1_000_000), await startWithPending(bench, 10_000)];
  for (let round = 0; round < bench.rounds * USERS_PER_ROUND; round++) {
    for (const { measureActions, samples } of sizes) samples.push(await measureActions(`person${round}`));
  }
  await Promise.all(sizes.map(({ stop }) => stop()));
  return Object.keys(sizes[0].samples[0]).map((action) => {
    const [nudge, baseline] = sizes.map(({ samples }) => calculateMedian(samples.map((sample) => sample[action])));
    const what = `${action} with 1,000,000 pending`;
    return { what, unit: 'ms', nudge, against: '10,000 pending', baseline, target: 2 * baseline };
  });
};
