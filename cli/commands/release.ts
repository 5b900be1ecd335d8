import { formatCount } from '../../src/lib/format-count.ts';
import { formatQuarantinedRow, releaseRepairedRows } from '../../src/scheduler/quarantine.ts';
import type { Config } from '../config/config.ts';
import { openConfiguredDatabase } from '../wiring/engine.ts';

/** `nudge release`: exits 1 if any quarantined row is still damaged. */
export async function runReleaseCommand(config: Config): Promise<void> {
  await using db = await openConfiguredDatabase(config);
  const { releasedCount, remainingRecords } = await releaseRepairedRows(db);
  console.log(`Released ${formatCount(releasedCount, 'row')}.`);
  for (const record of remainingRecords)
    console.log(`Still damaged: ${formatQuarantinedRow(record)}: ${record.reason}`);
  if (remainingRecords.length > 0) process.exitCode = 1;
}
