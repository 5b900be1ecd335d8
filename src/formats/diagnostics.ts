import type { ErrorUnion, NoParameters } from '../lib/errors.ts';
import type { TimeError } from '../time/errors.ts';

// What the parsers report about a file. An error rejects the whole file. A note names one thing that was omitted or
// changed, and has the same shape, so that both are formatted from the message catalog.

/** A recurrence that a file holds but that could not have been set. */
export type ImportedScheduleError =
  | TimeError
  | ErrorUnion<{
      working_day_count_too_long: { maxYears: number };
      imported_region_unknown: NoParameters;
      imported_rule_requires_weekdays: NoParameters;
    }>;

/** What is wrong within one row. `cell` is an excerpt. */
export type CsvRowError =
  | ImportedScheduleError
  | ErrorUnion<{
      csv_unclosed_quote: NoParameters;
      csv_row_too_long: { maxKilobytes: number };
      csv_duplicate_column: { name: string };
      csv_too_many_cells: { quotedSeparator: string };
      csv_empty_text: NoParameters;
      csv_empty_when: NoParameters;
      csv_serial_date: { cell: string };
      csv_unparseable_date: { cell: string };
      csv_invalid_date: { cell: string; cause: CsvDateError };
      csv_ambiguous_meridiem: { cell: string };
      csv_unparseable_repeat: { cell: string };
      csv_conflicting_start: { cell: string };
      csv_two_repeats: NoParameters;
      csv_invalid_working_days: NoParameters;
      csv_invalid_zone: { cell: string };
      csv_skip_without_repeat: NoParameters;
    }>;

export type CsvDateError =
  TimeError | ErrorUnion<{ csv_no_such_day: { day: number; month: number }; csv_weekday_mismatch: { date: string } }>;

export type CsvFileError = ErrorUnion<{
  csv_row: { row: number; cause: CsvRowError };
  csv_no_header: NoParameters;
  csv_too_many_rows: { maxRows: number };
  csv_mixed_date_order: { dayFirstRow: number; dayFirstCell: string; monthFirstRow: number; monthFirstCell: string };
  /** The dates are YYYY-MM-DD. */
  csv_ambiguous_date_order: { row: number; cell: string; dayFirstDate: string; monthFirstDate: string };
}>;

export type CalendarFileError =
  | TimeError
  | ErrorUnion<{
      calendar_missing: NoParameters;
      calendar_unmatched_end: { line: number; name: string };
      calendar_truncated: NoParameters;
      calendar_too_large: NoParameters;
    }>;

/** `detail` comes from the JSON parser or from zod. `path` is such as `people[0].reminders[2].dueAt`. */
export type ArchiveError = ErrorUnion<{
  json_syntax: { detail: string; line: number };
  json_too_many_values: { line: number; maxValues: number };
  json_not_an_export: NoParameters;
  json_newer_version: { version: number; supportedVersion: number };
  json_invalid_root: { detail: string };
  json_invalid_field: { path: string; detail: string };
  json_invalid_schedule: { path: string; cause: ImportedScheduleError };
}>;

/** Why a series is imported as one-time reminders. */
export type ExpansionReason = 'severalRules' | 'customZone' | 'unevenHours' | 'unshiftableRule';

/** A note on a calendar item, before the item's title is added to it. Dates are YYYY-MM-DD. */
export type CalendarRemark = ErrorUnion<{
  omitted_cancelled: NoParameters;
  omitted_completed: NoParameters;
  omitted_journal: NoParameters;
  omitted_no_date: NoParameters;
  omitted_invalid_date: { value: string };
  omitted_unknown_zone: { tzid: string };
  omitted_exrule: NoParameters;
  omitted_too_frequent: { rule: string };
  omitted_unsupported_rule: { rule: string };
  omitted_too_many_dates: NoParameters;
  too_many_alarms: { maxAlarms: number };
  alarms_past: NoParameters;
  location_alarm: NoParameters;
  invalid_alarm: NoParameters;
  invalid_duration: NoParameters;
  invalid_line: { line: number };
  too_many_exclusions: { maxDates: number; date: string };
  alarm_across_transition: { date: string };
  expanded_series: { reason: ExpansionReason; date: string };
}>;

/** `title`, `titles` and `columns` are excerpts. */
export type FileNote =
  | (CalendarRemark & { parameters: { title: string } })
  | ErrorUnion<{
      details_dropped: { titles: string[]; otherCount: number };
      ignored_columns: { columns: string[] };
    }>;

const MAX_EXCERPT_LENGTH = 60;

/** Returns the start of a title or a cell on one line, for a note or an error. */
export function createExcerpt(text: string): string {
  const line = text
    .slice(0, MAX_EXCERPT_LENGTH)
    .toWellFormed()
    .replace(/[\s\p{Cc}]+/gu, ' ');
  return text.length > MAX_EXCERPT_LENGTH ? `${line}…` : line;
}

/** Keeps the first of each set of equal notes. */
export const deduplicateNotes = <Note>(notes: Note[]): Note[] => [
  ...new Map(notes.map((note) => [JSON.stringify(note), note])).values(),
];
