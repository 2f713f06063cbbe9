"""The core with no claude and no threads, for the verbs that read a transcript."""

from collections.abc import Callable
from pathlib import Path

from wrapclaude.app.effects import Effects, Read, Results
from wrapclaude.app.recorder import Recorder
from wrapclaude.claude.link import ReadTranscript
from wrapclaude.config import wording
from wrapclaude.config.layers import Loaded
from wrapclaude.core.session import Session
from wrapclaude.model import effects as fx
from wrapclaude.model import events as e
from wrapclaude.model.actions import Action
from wrapclaude.model.entries import Entry
from wrapclaude.model.policy import Policy
from wrapclaude.model.readings import Reading
from wrapclaude.text.redact import cleaner


class Offline:
    """Drives a Session, and does each effect on the spot."""

    def __init__(self, policy: Policy, perform: Callable[[fx.Effect], Results]) -> None:
        self.session = Session(policy, wording.load())
        self._perform = perform

    def handle(self, *events: e.Event) -> list[Action]:
        actions: list[Action] = []
        for event in events:
            for output in self.session.handle(event):
                actions += [output] if isinstance(output, Action) else self.carry_out(output)
        return actions

    def carry_out(self, effect: fx.Effect) -> list[Action]:
        actions: list[Action] = []
        for result in self._perform(effect):
            if isinstance(result, Read):
                entries = [record for record in result.records if isinstance(record, Entry)]
                readings = [record for record in result.records if isinstance(record, Reading)]
                actions += self.handle(e.Recorded(entries), e.Readings(readings))
            else:
                actions += self.handle(result)
        return actions + self.handle(effect.then) if effect.then else actions


class ReadOnlyEffects(Effects):
    """Nothing is written. All that is read is redacted at once, since it is to be printed."""

    def __init__(self, loaded: Loaded, weighs: bool) -> None:
        super().__init__(loaded, journal=None, weighs=lambda: weighs)

    def _new_recorder(self, transcript: Path) -> Recorder:
        return Recorder(transcript, None, self._weighs(), screen=cleaner(self._loaded.policy.redact))

    def _save(self, effect: fx.SaveArchive) -> Results:
        assert self.recorder
        yield from self._read(ReadTranscript(to_the_end=True))
        yield e.Saved(effect.purpose, self.recorder.existing_archive)
