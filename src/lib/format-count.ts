/**
 * Formats `count` with an English `noun` that has a regular plural: "no rows", "1 row", "1,000 rows". It is for text
 * that the operator or the model reads. Text for chat users has ICU plurals in the message catalog.
 */
export const formatCount = (count: number, noun: string) =>
  `${count === 0 ? 'no' : count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
