const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'];
const DEFAULT_CAPABILITIES = {
  efforts: EFFORTS,
  thinking: ['adaptive'],
  forcedTools: false,
  prefill: false,
  systemMessages: true,
  cacheMinimum: 512,
  context: 1_000_000,
  output: 128_000,
};
const HAIKU_4_5_CAPABILITIES = {
  efforts: [],
  thinking: ['enabled', 'disabled'],
  forcedTools: true,
  prefill: true,
  systemMessages: false,
  cacheMinimum: 4096,
  context: 200_000,
  output: 64_000,
};
const OPTIONAL_THINKING_CAPABILITIES = {
  ...DEFAULT_CAPABILITIES,
  thinking: ['adaptive', 'disabled'],
  forcedTools: true,
};

/** What each model accepts, from Anthropic's documentation. */
export const MODELS = new Map<string, typeof DEFAULT_CAPABILITIES>([
  ['claude-haiku-5-5', OPTIONAL_THINKING_CAPABILITIES],
  ['claude-sonnet-5-6', DEFAULT_CAPABILITIES],
  ['claude-opus-5-6', DEFAULT_CAPABILITIES],
  ['claude-sonnet-5-5', { ...DEFAULT_CAPABILITIES, thinking: ['adaptive', 'between_tools'] }],
  ['claude-opus-5-5', DEFAULT_CAPABILITIES],
  ['claude-fable-5-2', DEFAULT_CAPABILITIES],
  ['claude-fable-5-1', DEFAULT_CAPABILITIES],
  ['claude-opus-5', OPTIONAL_THINKING_CAPABILITIES],
  ['claude-sonnet-5', { ...OPTIONAL_THINKING_CAPABILITIES, systemMessages: false, cacheMinimum: 1024 }],
  ['claude-haiku-4-5', HAIKU_4_5_CAPABILITIES],
  ['claude-haiku-4-5-20251001', HAIKU_4_5_CAPABILITIES],
]);

export function describeModel(id: string) {
  const { efforts, thinking, context, output } = MODELS.get(id);
  const buildSupportFlags = (names: string[], supportedNames = names) =>
    Object.fromEntries(names.map((name) => [name, { supported: supportedNames.includes(name) }]));
  return {
    type: 'model',
    id,
    display_name: id,
    line: id.split('-')[1],
    lifecycle: 'active',
    created_at: '2026-01-01T00:00:00Z',
    deprecated_at: null,
    retires_at: null,
    max_input_tokens: context,
    max_tokens: output,
    capabilities: {
      ...buildSupportFlags(['batch', 'citations', 'image_input', 'pdf_input', 'structured_outputs']),
      effort: { supported: efforts.length > 0, ...buildSupportFlags(EFFORTS, efforts) },
      thinking: {
        supported: true,
        types: buildSupportFlags(['adaptive', 'between_tools', 'disabled', 'enabled'], thinking),
      },
    },
  };
}
