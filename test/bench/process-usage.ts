import { readFileSync } from 'node:fs';

// Reads the resource usage of another process from Linux's /proc.

/** `USER_HZ` is 100 on every architecture that Node supports. */
const MS_PER_CLOCK_TICK = 10;

/** `VmRSS` is the current resident memory, and `VmHWM` is its peak since the process started. */
export function readMemoryMiB(pid: number, field: 'VmRSS' | 'VmHWM'): number {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

/** The user and system time of all threads, which includes garbage collection and compilation. */
export function readCpuMs(pid: number): number {
  const fieldsAfterName = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  const [userTicks, systemTicks] = fieldsAfterName.slice(11, 13).map(Number);
  return (userTicks + systemTicks) * MS_PER_CLOCK_TICK;
}
