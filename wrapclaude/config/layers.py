"""Merging the policy's files, later over earlier, and holding back what a project is not trusted with."""

import os
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from wrapclaude.config import policy_file, schema, trust
from wrapclaude.config.schema import HOOKS_KEY, LEVELS
from wrapclaude.model.policy import Policy
from wrapclaude.system import files
from wrapclaude.system.errors import UserError

PROJECT_FILE = ".wrapclaude.yaml"
DEFAULTS = "default"


class Layer(NamedTuple):
    """The values in one file."""

    source: str
    values: dict[str, Any]
    from_project: bool = False


class Loaded(NamedTuple):
    """The policy, with where each value came from and what the user should be told about it."""

    policy: Policy
    values: dict[str, Any]
    sources: dict[str, str]
    claims: trust.Claims  # what the project asks for that needs trust
    trusted: bool
    notices: list[str]


def load(
    folder: Path, extra: Path | None = None, claude_settings: Sequence[Layer] = (), is_restricted: bool = False
) -> Loaded:
    """`extra` is the file given by --wrap-config. Claude Code's settings files may hold threshold hooks.

    A restricted claude takes no settings from the project, so then neither do we.
    """
    notices: list[str] = []
    layers = _layers(folder, extra, claude_settings, notices)
    layers = [layer for layer in layers if not (is_restricted and layer.from_project)]
    asked = [
        (layer.source, key, value)
        for layer in layers
        for key, value in layer.values.items()
        if layer.from_project and schema.needs_trust(key) and value not in ([], True)
    ]
    claims = trust.Claims(folder, asked)
    trusted = not asked or claims.trusted()
    if not trusted:
        names = ", ".join(dict.fromkeys(key.split(".")[0] for _, key, _ in asked))
        notices.append(f"this project's {names} settings are ignored until you run `wrapclaude ctx trust`.")

    values: dict[str, Any] = {HOOKS_KEY: []}
    sources = {HOOKS_KEY: DEFAULTS}
    for layer in layers:
        for key, value in layer.values.items():
            if not trusted and (layer.source, key, value) in asked:
                continue
            if key != HOOKS_KEY:
                values[key], sources[key] = value, layer.source
            elif value:
                sources[key] = f"{sources[key]}, {layer.source}" if values[key] else layer.source
                values[key] += [hook._replace(from_project=layer.from_project) for hook in value]
    check_order(values, sources)
    return Loaded(schema.build(values), values, sources, claims, trusted, notices)


def places(folder: Path, extra: Path | None) -> list[Path]:
    """The user's files that the policy is read from, whether or not they are there."""
    return [files.user_policy(), *_project_files(folder), *filter(None, [extra])]


def _project_files(folder: Path) -> list[Path]:
    return list(dict.fromkeys(place / PROJECT_FILE for place in (folder, files.project_root(folder))))


def _layers(folder: Path, extra: Path | None, claude_settings: Sequence[Layer], notices: list[str]) -> list[Layer]:
    # The wheel holds the defaults beside this module; a checkout has them at its top.
    here = Path(__file__)
    defaults = here.with_name("default.yaml")
    layers = [
        Layer(DEFAULTS, policy_file.read(defaults if defaults.exists() else here.parents[2] / "config/default.yaml"))
    ]
    layers += [_from_claude(file.source, file.values, file.from_project, notices) for file in claude_settings]
    if os.path.lexists(user := files.user_policy()):
        layers.append(Layer(str(user), policy_file.read(user)))
    if project := project_file(folder):
        layers.append(Layer(str(project), policy_file.read(project), from_project=True))
    if extra:
        layers.append(Layer(str(extra), policy_file.read(extra)))
    return layers


def project_file(folder: Path) -> Path | None:
    return next((path for path in _project_files(folder) if path.is_file()), None)


def _from_claude(source: str, settings: dict[str, Any], from_project: bool, notices: list[str]) -> Layer:
    """The threshold hooks in one of Claude Code's settings files. A mistake there does not stop claude."""
    hooks = settings.get("hooks")
    given = {
        "contextThreshold": settings.get("contextThreshold"),
        "contextThresholds": settings.get("contextThresholds"),
        HOOKS_KEY: hooks.get("ContextThreshold") if isinstance(hooks, dict) else None,
    }
    values: dict[str, Any] = {}
    for name, value in given.items():
        key = HOOKS_KEY if name == HOOKS_KEY else "hook_thresholds"
        try:
            if value is not None:
                values[key] = values.get(key, []) + schema.READERS[key](value)
        except schema.Invalid as allowed:
            notices.append(f"{source}: '{name}' is ignored. Allowed: {allowed}")
    if given[HOOKS_KEY] is not None:
        better = PROJECT_FILE if from_project else files.user_policy()
        notices.append(f"Claude Code warns about {HOOKS_KEY} in {source}. Move it, in the same shape, to {better}.")
    return Layer(source, values, from_project)


def check_order(values: dict[str, Any], sources: dict[str, str]) -> None:
    """One file may not contradict itself. Between files, the lower warnings make way for red."""
    for group in {key.rpartition(".")[0] for key in values if "thresholds." in key}:
        for lower, higher in combinations([key for level in LEVELS if (key := f"{group}.{level}") in values], 2):
            low, high = values[lower], values[higher]
            if sources[lower] == sources[higher] and low.percent == high.percent and low.amount >= high.amount:
                raise UserError(f"{sources[lower]}: '{lower}' ({low}) must be below '{higher}' ({high}).")
