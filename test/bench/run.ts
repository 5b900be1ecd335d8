import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { Argument, Command, Option } from 'commander';
import { renderChart } from './chart.ts';
import { type Bench, type Figure, roundFigure } from './measure.ts';

const SCENARIOS = readdirSync(new URL('scenarios', import.meta.url)).map((file) => basename(file, '.ts'));

const WITH_PEERS = ['confirmation', 'cost', 'lateness', 'drain', 'memory', 'start-up'];

const program = new Command('npm run bench --')
  .description('Measures the built Nudge beside its peers. docs/performance.md gives the method.')
  .addArgument(new Argument('[scenario...]', 'default: all').choices(SCENARIOS))
  .addOption(
    new Option('--rounds <count>', 'how many to take the median of').choices(['1', '3', '5', '9']).default('5'),
  )
  .option('--chart <file>', 'draw the comparisons with peers as an SVG')
  .parse();

const tempDirectory = mkdtempSync(join(tmpdir(), 'nudge-bench-'));
process.on('exit', () => rmSync(tempDirectory, { recursive: true, force: true }));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

const bench: Bench = {
  rounds: Number(program.opts().rounds),
  createDirectory: () => mkdtempSync(join(tempDirectory, 'run-')),
  note: (line) => console.log(`  ${line}`),
};

function formatFigure({ what, unit, nudge, against, baseline, target }: Figure) {
  const verdict = target === undefined ? '' : `; target ${roundFigure(target)}, ${nudge <= target ? 'met' : 'MISSED'}`;
  return `${what}: ${roundFigure(nudge)} ${unit} against ${roundFigure(baseline)} for ${against} (ratio ${roundFigure(nudge / baseline)}${verdict})`;
}

console.log(`Node ${process.versions.node} on ${cpus().length} cores of ${cpus()[0].model}`);
const charted: Figure[] = [];
for (const name of program.args.length > 0 ? program.args : SCENARIOS) {
  console.log(`\n${name}`);
  const { measure } = await import(`./scenarios/${name}.ts`);
  const figures: Figure[] = await measure(bench);
  for (const figure of figures) console.log(`= ${formatFigure(figure)}`);
  if (WITH_PEERS.includes(name)) charted.push(...figures);
}
if (program.opts().chart) writeFileSync(program.opts().chart, renderChart(charted));
// The platform libraries leave timers running.
process.exit();
