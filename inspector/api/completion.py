"""Shell completion, for a command whose first word is either a subcommand or a log."""

import click
from click.shell_completion import CompletionItem, shell_complete

VARIABLE = "_PROMPT_DIFF_COMPLETE"


class _CommandsOrFiles(click.Group):
    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        return super().shell_complete(ctx, incomplete) or [CompletionItem(incomplete, type="file")]


def complete(name: str, default: click.Command, commands: dict[str, click.Command], instruction: str) -> int:
    options: list[click.Parameter] = [one for one in default.params if isinstance(one, click.Option)]
    return shell_complete(_CommandsOrFiles(name, commands, params=options), {}, name, VARIABLE, instruction)
