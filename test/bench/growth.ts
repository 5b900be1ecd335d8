import { type Bench, type Figure, runInterleaved } from './measure.ts';

const FACTOR = 10;

/** Measures an operation at `usualSize` and at ten times that. `#` in `label` is replaced by the size. */
export async function measureGrowth(
  { rounds }: Bench,
  label: string,
  usualSize: number,
  measureAtSize: (size: number) => Promise<number>,
): Promise<Figure> {
  const { small, large } = await runInterleaved(rounds, {
    small: () => measureAtSize(usualSize),
    large: () => measureAtSize(FACTOR * usualSize),
  });
  return {
    what: label.replace('#', (FACTOR * usualSize).toLocaleString('en-US')),
    unit: 'ms',
    nudge: large,
    against: usualSize.toLocaleString('en-US'),
    baseline: small,
    target: FACTOR * small,
  };
}

export const createArray = <Item>(count: number, createItem: (index: number) => Item) =>
  Array.from({ length: count }, (_, index) => createItem(index));

/** The date `days` days after tomorrow. */
export const getFutureDate = (days: number) =>
  new Date(Date.now() + (days + 1) * 86_400_000).toISOString().slice(0, 10);

/** Every second row is a recurring reminder. */
export const buildCsv = (rowCount: number) =>
  [
    'text,when,repeat',
    ...createArray(
      rowCount,
      (index) => `Water fern ${index},${getFutureDate(1 + (index % 300))} 09:00,${index % 2 ? 'weekly' : ''}`,
    ),
  ].join('\n');
