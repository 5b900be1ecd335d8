import { type AliasedRawBuilder, type Compilable, type QueryResult, sql } from 'kysely';
import { defineQuery, type Placeholders } from './compiled-query.ts';
import { isPostgres, toStorableValue } from './dialect.ts';
import type { Db } from './schema.ts';

/** The SQL type of each column of `Input`. */
export type ColumnTypes<Input> = {
  [Name in keyof Input]-?: NonNullable<Input[Name]> extends number ? 'bigint' : 'text';
};

/** The rows of one call, as the table `input`. */
export type InputTable<Input> = AliasedRawBuilder<Input, 'input'>;

type Placeholder = Placeholders<Record<string, unknown>>[string];

/** PostgreSQL takes one array per column, whose length gives its planner the row count. SQLite takes one JSON array. */
function buildInputSelect(db: Db, columnTypes: Record<string, string>, inputs: Record<string, Placeholder>) {
  const columns = Object.entries(columnTypes);
  if (!isPostgres(db)) {
    const values = columns.map(([name], index) => sql`value ->> ${sql.lit(index)} as ${sql.id(name)}`);
    return sql`(select ${sql.join(values)} from jsonb_each(${inputs.inputRows}))`;
  }
  const arrays = columns.map(([name, type]) => sql`cast(${inputs[`input.${name}`]} as ${sql.raw(type)}[])`);
  const names = columns.map(([name]) => sql.id(name));
  return sql`(select * from unnest(${sql.join(arrays)}) as arrays (${sql.join(names)}))`;
}

function toInputParameters<Input>(db: Db, names: (keyof Input & string)[], rows: Input[]) {
  if (isPostgres(db)) return Object.fromEntries(names.map((name) => [`input.${name}`, rows.map((row) => row[name])]));
  return { inputRows: JSON.stringify(rows.map((row) => names.map((name) => toStorableValue(row[name])))) };
}

/**
 * Like `defineQuery`, for a statement that writes many rows. Its SQL does not depend on their number, so nothing is
 * built or parsed per row. With no rows, the statement is not run.
 */
export function defineBulkQuery<Input, Parameters extends object, Row>(
  columnTypes: NoInfer<ColumnTypes<Input>>,
  buildQuery: (db: Db, input: InputTable<Input>, placeholders: Placeholders<Parameters>) => Compilable<Row>,
): (db: Db, rows: Input[], parameters?: Parameters) => Promise<QueryResult<Row>> {
  const names = Object.keys(columnTypes) as (keyof Input & string)[];
  const runQuery = defineQuery((db, placeholders: Placeholders<Record<string, unknown>>) => {
    const input = buildInputSelect(db, columnTypes, placeholders).$castTo<Input>().as('input');
    return buildQuery(db, input, placeholders as Placeholders<Parameters>);
  });
  return async (db, rows, parameters) =>
    rows.length === 0 ? { rows: [] } : runQuery(db, { ...parameters, ...toInputParameters(db, names, rows) });
}

/** Selects all rows of `input` for an insert. Without a WHERE clause, SQLite parses ON CONFLICT as a join condition. */
export const selectInputRows = <Input>(db: Db, input: InputTable<Input>) =>
  db.selectFrom(input).selectAll().where(sql.lit(true));

export const listColumnNames = <Types extends object>(columnTypes: Types) =>
  Object.keys(columnTypes) as (keyof Types)[];
