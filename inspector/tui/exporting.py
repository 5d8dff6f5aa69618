"""Saves the report without holding up the screen."""

import asyncio
import os
from collections.abc import Sequence
from typing import Any

from textual.app import App

from inspector.analysis.result import Analysis
from inspector.basics.display import visible
from inspector.basics.errors import sentence_for
from inspector.logs.sources import Source
from inspector.reports.formats import format_for, report_as
from inspector.reports.saving import refuse_to_overwrite, save
from inspector.tui.dialogs import Export, Question
from inspector.tui.selection import Selection


async def export(
    app: App[Any], wanted: Export, analysis: Analysis, selection: Selection, sources: Sequence[Source], partial: bool
) -> None:
    try:
        refuse_to_overwrite(wanted.path, sources)
        if os.path.isfile(wanted.path) and not await app.push_screen_wait(
            Question(f"{wanted.path} exists. Overwrite it?")
        ):
            return
        if wanted.filtered:
            analysis = selection.apply(analysis)
        await asyncio.to_thread(save, report_as(format_for(wanted.path), analysis, wanted.redact), wanted.path, sources)
    except Exception as error:  # a failed export must not end the inspector
        app.notify(visible(sentence_for(error)), severity="error", markup=False)
    else:
        saved = f"Saved {wanted.path}" + (", for the requests read so far" if partial else "")
        missing = analysis.setbacks.sentences
        told = f"{saved}. {' '.join(missing)}" if missing else saved
        app.notify(visible(told), severity="warning" if missing else "information", markup=False)
