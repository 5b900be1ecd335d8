/** Messages of buttons and forms. */
export const INTERACTIONS_MESSAGES = {} as const;
