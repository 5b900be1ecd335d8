/** An expected failure. It is returned, never thrown, and holds no text: `src/messages` formats it by its `code`. */
export interface DomainError<Code extends string = string, Parameters extends object = object> {
  code: Code;
  parameters: Parameters;
}

/** The discriminated union of a table that maps each error code to its parameters. */
export type ErrorUnion<Table extends { [Code in keyof Table]: object }> = {
  [Code in keyof Table & string]: DomainError<Code, Table[Code]>;
}[keyof Table & string];

export type NoParameters = Record<never, never>;

export function createDomainError<Code extends string>(code: Code): DomainError<Code, NoParameters>;
export function createDomainError<Code extends string, Parameters extends object>(
  code: Code,
  parameters: Parameters,
): DomainError<Code, Parameters>;
export function createDomainError(code: string, parameters: object = {}): DomainError {
  return { code, parameters };
}

export function isDomainError(value: unknown): value is DomainError {
  return typeof value === 'object' && value !== null && 'code' in value && 'parameters' in value;
}

/** Follows `parameters.cause` through errors that only add context, such as a row number. */
export function getRootCause(error: DomainError): DomainError {
  const { parameters } = error;
  return 'cause' in parameters && isDomainError(parameters.cause) ? getRootCause(parameters.cause) : error;
}

/** Returns all values in `results`, or the first error among them. */
export function collectResults<Result>(
  results: Result[],
): Exclude<Result, DomainError>[] | Extract<Result, DomainError> {
  return (results.find(isDomainError) ?? results) as Exclude<Result, DomainError>[] | Extract<Result, DomainError>;
}

/** A failure that only the operator can fix. `message` names the setting and the fix. */
export class SetupError extends Error {}
