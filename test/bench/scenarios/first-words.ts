import { createTextReply } from '../../fakes/claude.ts';
import { startInstallation, waitForMessage } from '../installation.ts';
import { calculateMedian, type Figure, measureDurationMs, type Scenario } from '../measure.ts';

const SENTENCE = 'This sentence of the answer is a fairly ordinary one, with fifteen words in it.';
/** 500 ms before the first token, then 150 words over 4.5 seconds. */
const ANSWER = { ...createTextReply(`${`${SENTENCE} `.repeat(10)}Finished.`), delayMs: 500, paceMs: 30 };

export const measure: Scenario = async (bench) => {
  const { fakePlatforms, claude, startServer } = await startInstallation(bench, { enforceRateLimits: true });
  claude.respond(ANSWER);
  const nudge = await startServer();
  const figures: Figure[] = [];
  for (const fakePlatform of fakePlatforms) {
    const rounds: number[][] = [];
    for (let round = 0; round < bench.rounds; round++) {
      const { requester } = fakePlatform.users;
      const durations = [/This sentence/, /Finished/].map((match) =>
        measureDurationMs(() => waitForMessage(fakePlatform, fakePlatform.getDmChannelId(requester), match)),
      );
      await fakePlatform.sendMessage(requester, 'tell me a long story');
      rounds.push(await Promise.all(durations));
    }
    const [first, whole] = [0, 1].map((index) => calculateMedian(rounds.map((round) => round[index])));
    const what = `First words of a long answer on ${fakePlatform.platform}`;
    figures.push({ what, unit: 'ms', nudge: first, against: 'the whole answer', baseline: whole, target: 0.4 * whole });
  }
  await nudge.stop();
  return figures;
};
