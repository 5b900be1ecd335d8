/** Messages of the chat adapters. */
export const ADAPTERS_MESSAGES = {} as const;
