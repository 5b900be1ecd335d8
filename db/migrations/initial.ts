import { type ColumnDefinitionBuilder, type SchemaModule, sql } from 'kysely';

const required = (column: ColumnDefinitionBuilder) => column.notNull();
const counter = (column: ColumnDefinitionBuilder) => column.notNull().defaultTo(0);

export async function initial({ schema }: { schema: SchemaModule }): Promise<void> {
  // Ids are never reused: an old button must not reach a newer row.
  const numbered = (name: string) =>
    schema.createTable(name).addColumn('id', 'integer', (column) => column.primaryKey().autoIncrement());
  const queue = (name: string) =>
    numbered(name)
      .addColumn('platform', 'text', required)
      .addColumn('lane', 'text', required)
      .addColumn('state', 'text', required)
      .addColumn('attempts', 'integer', counter)
      .addColumn('not_before', 'bigint', required)
      .addColumn('worker', 'text')
      .addColumn('lease_until', 'bigint')
      .addColumn('person', 'text', required)
      .addColumn('channel', 'text', required)
      .addColumn('turn', 'bigint')
      .addColumn('created_at', 'bigint', required);
  const ofReminder = (name: string) =>
    schema
      .createTable(name)
      .addColumn('reminder_id', 'bigint', (column) => column.notNull().references('reminders.id').onDelete('cascade'));
  const index = (table: string, ...columns: string[]) =>
    schema
      .createIndex(`${table}_by_${columns.join('_')}`)
      .on(table)
      .columns(columns);
  const known = (column: string) => sql<boolean>`${sql.ref(column)} is not null`;
  const unfinished = sql<boolean>`state <> 'done'`;
  const unfinishedInLane = sql<boolean>`nullif(state, 'done') is not null`;

  const statements = [
    schema
      .createTable('people')
      .addColumn('key', 'text', (column) => column.primaryKey())
      .addColumn('name', 'text', required)
      .addColumn('chosen_zone', 'text')
      .addColumn('profile_zone', 'text')
      .addColumn('default_time', 'text')
      .addColumn('region', 'text')
      .addColumn('quiet_hours', 'text')
      .addColumn('blocked', 'text')
      .addColumn('welcomed_at', 'bigint')
      .addColumn('seen_at', 'bigint', required),

    numbered('reminders')
      .addColumn('platform', 'text', required)
      .addColumn('owner', 'text', required)
      .addColumn('text', 'text', required)
      .addColumn('schedule', 'text', required)
      .addColumn('status', 'text', required)
      .addColumn('due_at', 'bigint')
      .addColumn('destination', 'text', required)
      .addColumn('channel', 'text', required)
      .addColumn('origin_channel', 'text')
      .addColumn('source', 'text', required)
      .addColumn('terms', 'text')
      .addColumn('watched', 'text')
      .addColumn('request_id', 'text')
      .addColumn('revision', 'integer', counter)
      .addColumn('previous', 'text')
      .addColumn('updated_at', 'bigint', required),
    index('reminders', 'platform', 'due_at').where(known('due_at')),
    index('reminders', 'owner', 'due_at'),
    index('reminders', 'updated_at').where(sql<boolean>`due_at is null`),
    index('reminders', 'watched').where(known('watched')),
    schema.createIndex('tasks').on('reminders').column('updated_at').where(sql<boolean>`terms like '%"task":{%'`),

    ofReminder('recipients')
      .addColumn('person', 'text', required)
      .addColumn('role', 'text', required)
      .addPrimaryKeyConstraint('recipients_key', ['reminder_id', 'person', 'role']),
    index('recipients', 'person', 'role'),

    ofReminder('occurrences')
      .addColumn('person', 'text', required)
      .addColumn('at', 'bigint', required)
      .addColumn('missed', 'integer', counter)
      .addColumn('shown_at', 'bigint')
      .addColumn('again_at', 'bigint')
      .addColumn('done_at', 'bigint')
      .addColumn('undelivered', 'text')
      .addColumn('ping_at', 'bigint')
      .addColumn('nags', 'integer', counter)
      .addColumn('escalate_at', 'bigint')
      .addPrimaryKeyConstraint('occurrences_key', ['reminder_id', 'at', 'person']),
    ...['again_at', 'ping_at', 'escalate_at'].map((timer) => index('occurrences', timer).where(known(timer))),

    ofReminder('runs')
      .addColumn('at', 'bigint', required)
      .addColumn('revision', 'integer', required)
      .addColumn('outcome', 'text', required)
      .addColumn('cost_nano_usd', 'bigint', required)
      .addPrimaryKeyConstraint('runs_key', ['reminder_id', 'at']),

    queue('inbox')
      .addColumn('failures', 'integer', counter)
      .addColumn('kind', 'text', required)
      .addColumn('workspace', 'text', required)
      .addColumn('message_id', 'text', required)
      .addColumn('said_at', 'bigint', required)
      .addColumn('place', 'text', required)
      .addColumn('event', 'text'),
    index('inbox', 'platform', 'workspace', 'channel', 'message_id').unique(),
    index('inbox', 'state', 'platform', 'id').where(unfinished),
    index('inbox', 'lane', 'state', 'id').where(unfinishedInLane),
    index('inbox', 'lane').unique().where(sql<boolean>`state = 'running'`),
    index('inbox', 'person', 'said_at'),

    queue('outbox')
      .addColumn('priority', 'integer', required)
      .addColumn('once', 'text')
      .addColumn('nonce', 'text', required)
      .addColumn('destination', 'text', required)
      .addColumn('content', 'text', required)
      .addColumn('revision', 'integer', counter)
      .addColumn('parts', 'text', (column) => column.notNull().defaultTo('[]'))
      .addColumn('unsure_since', 'bigint')
      .addColumn('diverted', 'text'),
    index('outbox', 'once').unique().where(known('once')),
    index('outbox', 'state', 'platform', 'priority', 'id').where(unfinished),
    index('outbox', 'lane', 'priority', 'id').where(unfinishedInLane),
    index('outbox', 'channel', 'id'),
    index('outbox', 'turn').where(known('turn')),

    numbered('history')
      .addColumn('conversation', 'text', required)
      .addColumn('turn', 'bigint')
      .addColumn('person', 'text', required)
      .addColumn('role', 'text', required)
      .addColumn('content', 'text', required)
      .addColumn('tool_use_id', 'text')
      .addColumn('effect', 'text')
      .addColumn('transient', 'integer', counter)
      .addColumn('created_at', 'bigint', required),
    index('history', 'conversation', 'id'),
    index('history', 'turn', 'tool_use_id').unique().where(known('turn')),

    numbered('questions')
      .addColumn('person', 'text', required)
      .addColumn('conversation', 'text', required)
      .addColumn('content', 'text', required)
      .addColumn('followed_by', 'bigint')
      .addColumn('created_at', 'bigint', required),
    index('questions', 'person', 'conversation'),

    schema
      .createTable('usage')
      .addColumn('day', 'text', required)
      .addColumn('person', 'text', required)
      .addColumn('turn', 'bigint')
      .addColumn('model', 'text', required)
      .addColumn('input_tokens', 'bigint', required)
      .addColumn('cached_tokens', 'bigint', required)
      .addColumn('output_tokens', 'bigint', required)
      .addColumn('cost_nano_usd', 'bigint', required),
    // Spending is summed from the index alone.
    index('usage', 'day', 'person', 'turn', 'cost_nano_usd'),
  ];
  for (const statement of statements) await statement.execute();
}
