import { createHash } from 'node:crypto';
import type { FakePlatform } from '../fakes/platform.ts';

/** A seeded random stream. Each part of the run has its own, so that timing in one does not change another's values. */
export function createRandom(seed: string) {
  let drawCount = 0;
  const drawFraction = () => createHash('sha256').update(`${seed} ${drawCount++}`).digest().readUInt32BE() / 2 ** 32;
  const drawInteger = (limit: number) => Math.floor(drawFraction() * limit);
  return {
    drawInteger,
    drawBoolean: (probability: number) => drawFraction() < probability,
    drawItem: <Item>(items: readonly Item[]) => items[drawInteger(items.length)],
  };
}

export type Random = ReturnType<typeof createRandom>;

const FAULTS: Record<string, [probability: number, inject: (fakePlatform: FakePlatform) => void]> = {
  'dropped answers': [0.4, (fakePlatform) => fakePlatform.failNextSends('lost-response')],
  '429s': [0.2, (fakePlatform) => fakePlatform.failNextSends('rate-limit')],
  '5xx': [0.3, (fakePlatform) => fakePlatform.failNextSends('unavailable')],
  'socket drops': [0.1, (fakePlatform) => fakePlatform.dropSockets()],
};

export function createFaultInjector(fakePlatforms: FakePlatform[], random: Random) {
  const counts = Object.fromEntries(Object.keys(FAULTS).map((name) => [name, 0]));
  return {
    counts,
    /** Injects each fault on each platform, with the fault's probability. */
    injectFaults() {
      for (const [name, [probability, inject]] of Object.entries(FAULTS)) {
        for (const fakePlatform of fakePlatforms.filter(() => random.drawBoolean(probability))) {
          inject(fakePlatform);
          counts[name]++;
        }
      }
    },
  };
}
