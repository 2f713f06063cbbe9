"""Reading the fixed wording. It is read once at the start, so that an upgrade does not touch a running session."""

from pathlib import Path

import yaml

from wrapclaude.config.policy_file import LOADER
from wrapclaude.model.wording import Wording


def load() -> Wording:
    return Wording(**yaml.load(Path(__file__).with_name("wording.yaml").read_bytes(), LOADER))
