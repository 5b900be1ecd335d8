import { type Figure, roundFigure } from './measure.ts';

const [WIDTH, ROW_HEIGHT, TOP_MARGIN] = [920, 40, 44];
/** The x coordinate of a ratio of 1, and the width of a factor of 10. */
const [PARITY_X, DECADE_WIDTH] = [500, 150];

function renderRow({ what, unit, nudge, against, baseline }: Figure, index: number) {
  const [y, factor] = [TOP_MARGIN + index * ROW_HEIGHT, baseline / nudge];
  const end = Math.round(PARITY_X + DECADE_WIDTH * Math.log10(factor));
  const [colour, verdict] = factor >= 1 ? ['#2a7f62', 'better'] : ['#c2571a', 'worse'];
  return `<text x="16" y="${y + 14}" font-weight="600">${what}</text>
<text x="16" y="${y + 29}" font-size="11" fill="#555">${roundFigure(nudge)} ${unit}; ${against}: ${roundFigure(baseline)}</text>
<rect x="${Math.min(PARITY_X, end)}" y="${y + 6}" width="${Math.abs(end - PARITY_X)}" height="20" fill="${colour}"/>
<text x="${Math.max(PARITY_X, end) + 6}" y="${y + 21}">${Number(Math.max(factor, 1 / factor).toPrecision(2))}× ${verdict}</text>`;
}

/** An SVG with one bar for each figure. */
export function renderChart(figures: Figure[]): string {
  const height = TOP_MARGIN + figures.length * ROW_HEIGHT + 10;
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="13">
<title>Nudge beside what it is compared with</title>
<rect width="100%" height="100%" fill="#fff"/>
<text x="16" y="24" font-size="15" font-weight="600">Nudge beside what it is compared with (logarithmic scale)</text>
${figures.map(renderRow).join('\n')}
<path d="M${PARITY_X} ${TOP_MARGIN}V${height - 8}" stroke="#222"/>
</svg>
`;
}
