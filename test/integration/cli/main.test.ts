import { expect, test } from 'vitest';
import { runNudge } from '../../harness/cli-process.ts';
import { useReleaseBuild } from '../../harness/process-harness.ts';
import { createTempDirectory } from '../../harness/temp-storage.ts';

useReleaseBuild();

const runCommand = (args: string[], input = '') => runNudge({ directory: createTempDirectory(), args, input });

test('a mistyped command is named, with the nearest one', async () => {
  const { code, stderr } = await runCommand(['docter']);
  expect(code).toBe(1);
  expect(stderr).toMatch(/unknown command 'docter'\s+\(Did you mean doctor\?\)/);
});

test('help describes a command', async () => {
  expect(await runCommand(['help', 'import'])).toMatchObject({ code: 0, stdout: expect.stringContaining('--dry-run') });
});

test('with no command and no platform, the terminal chat answers', async () => {
  expect((await runCommand([], 'remind me in 1 hour to stretch\n')).stdout).toContain('Reminder set: stretch');
});

test('an older Node is told which one is needed', async () => {
  const older = `data:text/javascript,Object.defineProperty(process.versions, 'node', { value: '24.16.0' })`;
  expect(await runNudge({ directory: createTempDirectory(), nodeArgs: ['--import', older] })).toMatchObject({
    code: 1,
    stderr: 'Nudge needs Node 26 or later, and this is 24.16.0.\n',
  });
});
