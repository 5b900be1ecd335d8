import { expect, onTestFinished, test, vi } from 'vitest';
import { createYieldingProgress } from '../../../src/formats/progress.ts';

test('concurrent jobs resume in separate iterations of the event loop', async () => {
  const callbacks = Array.from({ length: 4 }, () => createYieldingProgress());
  const getTime = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 1000);
  let iterationCount = 0;
  let immediate = setImmediate(function countIteration() {
    iterationCount++;
    immediate = setImmediate(countIteration);
  });
  onTestFinished(() => {
    getTime.mockRestore();
    clearImmediate(immediate);
  });
  const iterations = await Promise.all(
    callbacks.map(async (progress) => {
      await progress(0, 1);
      return iterationCount;
    }),
  );
  expect(new Set(iterations).size).toBe(callbacks.length);
});
