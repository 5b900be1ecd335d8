/** A measurement of Nudge, and its baseline. */
export interface Figure {
  what: string;
  unit: string;
  nudge: number;
  /** The name of what `baseline` was measured on. */
  against: string;
  baseline: number;
  /** The maximum acceptable value. Lower is always better. */
  target?: number;
}

/** The fields of a `Figure` that has no baseline but its target. */
export const buildTarget = (target: number) => ({ against: 'the target', baseline: target, target });

export interface Bench {
  rounds: number;
  /** Creates a directory that is deleted on exit. */
  createDirectory(): string;
  /** Prints a detail that is not one of the figures. */
  note(line: string): void;
}

export type Scenario = (bench: Bench) => Promise<Figure[]>;

export function calculatePercentile(values: number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * fraction) - 1];
}

export const calculateMedian = (values: number[]) => calculatePercentile(values, 0.5);

export const roundFigure = (value: number) =>
  Number(value.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 6 });

export async function measureDurationMs(operation: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await operation();
  return performance.now() - startedAt;
}

/** Returns each contender's median. Rounds are interleaved, so that a slow period of the machine affects all of them. */
export async function runInterleaved(rounds: number, contenders: Record<string, () => Promise<number>>) {
  const results = Object.keys(contenders).map((name) => [name, [] as number[]] as const);
  for (let round = 0; round < rounds; round++) {
    for (const [name, values] of results) values.push(await contenders[name]());
  }
  return Object.fromEntries(results.map(([name, values]) => [name, calculateMedian(values)]));
}
