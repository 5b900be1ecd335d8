import { expect, onTestFinished, test, vi } from 'vitest';
import { createJobSlots } from '../../../src/turns/job-slots.ts';

test('hung jobs block the worker only while they fill a pool', () => {
  const monotonicClock = vi.spyOn(performance, 'now').mockReturnValue(0);
  onTestFinished(() => void vi.restoreAllMocks());
  const slots = createJobSlots(Date.now);
  const [firstSlot] = Array.from({ length: 256 }, (_, index) => slots.tryAcquire('model', `user${index}`));
  expect(slots.isBlockedByHungJobs()).toBe(false);
  monotonicClock.mockReturnValue(300_001);
  expect(slots.isBlockedByHungJobs()).toBe(true);
  slots.release(firstSlot);
  expect(slots.isBlockedByHungJobs()).toBe(false);
});
