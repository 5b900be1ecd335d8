export const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==',
  'base64',
);

/** A minimal PDF: only the parts that Nudge and the fake Claude server parse. */
export const buildPdfBytes = (pageCount: number) =>
  Buffer.from(`%PDF-1.4\n${'<</Type/Page>>\n'.repeat(pageCount)}%%EOF\n`);

export const createImageAttachment = (name = 'poster.png', size = PNG.length) => ({
  name,
  type: 'image/png',
  data: Buffer.concat([PNG], size),
});

export const createPdfAttachment = (pageCount = 1) => ({
  name: 'agenda.pdf',
  type: 'application/pdf',
  data: buildPdfBytes(pageCount),
});
