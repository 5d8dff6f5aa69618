"""Sums up each of many transcripts in the background, the newest first."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from inspector.analysis.loading import Loader, Options
from inspector.analysis.result import Questions
from inspector.basics.errors import sentence_for
from inspector.diagnosis.totals import Totals, add_up
from inspector.diagnosis.verdict import Verdict
from inspector.diagnosis.warmth import Warmth, warmth
from inspector.logs.agents.usual_folders import Transcript
from inspector.logs.given import sources_of


class SurveyRow(NamedTuple):
    transcript: Transcript
    time: float
    project: str = ""  # log text
    session: str = ""  # set where the file holds others too
    totals: Totals | None = None
    problem: str = ""
    title: str = ""  # log text
    warmth: Warmth | None = None


class Survey:
    def __init__(self, transcripts: Sequence[Transcript], options: Options) -> None:
        self.transcripts, self.done = transcripts, 0
        self._options = replace(options, follow=False, questions=Questions())
        self._entries = {one: [SurveyRow(one, one.modified)] for one in transcripts}
        self.running = threading.Event()  # cleared while a transcript is open, which then has the processor
        threading.Thread(target=self._work, daemon=True).start()

    def entries(self) -> list[SurveyRow]:
        return sorted((entry for own in self._entries.values() for entry in own), key=lambda entry: -entry.time)

    def _work(self) -> None:
        for transcript in self.transcripts:
            self.running.wait()
            try:
                self._entries[transcript] = list(self._summed(transcript))
            except Exception as error:  # one file must not stop the list
                self._entries[transcript] = [SurveyRow(transcript, transcript.modified, problem=sentence_for(error))]
            self.done += 1

    def _summed(self, transcript: Transcript) -> Iterator[SurveyRow]:
        """A conversation that never reached a model has no entry."""
        loader = Loader(*sources_of(transcript.logs), self._options)
        for source in loader.sources:
            for item in loader.items(source):
                loader.add(item)
        analysis = loader.analyse()
        if analysis.unreadable and not analysis.timeline:
            yield SurveyRow(transcript, transcript.modified, problem=analysis.unreadable[0].reason)
        sessions: dict[str, list[Verdict]] = {}
        for verdict in analysis.timeline:
            session = verdict.request.labels.get("session", "") if transcript.holds_many else ""
            sessions.setdefault(session, []).append(verdict)
        for session, verdicts in sessions.items():
            totals, project = add_up(verdicts), verdicts[0].request.labels.get("project", "")
            titles = [one.request.labels.get("title", "") for one in verdicts if not one.request.is_a_subagents]
            yield SurveyRow(
                transcript=transcript,
                time=totals.last_start or transcript.modified,
                project=project,
                session=session,
                totals=totals,
                title=titles[-1] if titles else "",
                warmth=warmth(verdicts),
            )
