"""What a policy may say, and how each value is read."""

import re
from collections.abc import Callable
from typing import Any
lazy import difflib  # only needed for an error, so kept off the path to launch

from wrapclaude.model.policy import Hook, Policy, Threshold
from wrapclaude.text.numbers import amount

LEVELS = ("yellow", "orange", "red")
WORDING = ("yellow", "orange", "resume", "compaction", "note", "plan")
HOOKS_KEY = "hooks.ContextThreshold"


class Invalid(ValueError):
    """A value that its key does not allow. The message says what is allowed."""


def nearest(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, 1, 0.55)
    return f" Did you mean '{close[0]}'?" if close else ""


def _word(value: Any) -> str:
    return str(value).strip().lower()


def threshold(value: Any) -> Threshold:
    number, unit = amount(str(value)) or (0, "")
    if unit in ("", "%") and 1 <= number <= 100:
        return Threshold(number, percent=True)
    if unit != "%" and 1000 <= number <= 1e8:
        return Threshold(number, percent=False)
    raise Invalid("a percentage from 1 to 100 (80 or 80%), or at least 1000 tokens (150k or 150000).")


def thresholds(value: Any) -> list[Threshold]:
    return [threshold(item) for item in (value if isinstance(value, list) else [value])]


def threshold_or_off(value: Any) -> Threshold | None:
    try:
        return None if _word(value) in ("off", "false", "no") else threshold(value)
    except Invalid as allowed:
        raise Invalid(f"off, or {allowed}") from None


def switch(value: Any) -> bool:
    if _word(value) not in ("on", "true", "yes", "off", "false", "no"):
        raise Invalid("on or off.")
    return _word(value) in ("on", "true", "yes")


def one_of(*choices: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        word = {"false": "off", "no": "off", "true": "on", "yes": "on"}.get(_word(value), _word(value))
        if word not in choices:
            raise Invalid(", ".join(choices[:-1]) + f" or {choices[-1]}.{nearest(word, list(choices))}")
        return word

    return read


def whole_number(least: int, most: int) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        if found := amount(str(value)):
            number, unit = found
            if unit != "%" and least <= number <= most and number.is_integer():
                return int(number)
        raise Invalid(f"a whole number from {least} to {most}.")

    return read


def words(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise Invalid("some text.")
    return value.strip()


def hooks(value: Any) -> list[Hook]:
    found = []
    for entry in _mappings(value, "a list of entries, each with a `matcher` and `hooks`", ["matcher", "hooks"]):
        matcher = _word(entry.get("matcher") or "")
        try:
            at = [None] if matcher in ("", "*") else thresholds(matcher.split("|"))
        except Invalid as allowed:
            raise Invalid(f"as a matcher, not '{matcher}' but nothing, or {allowed}") from None
        shape = "under `hooks`, a list of hooks, each with a `type`"
        for hook in _mappings(entry.get("hooks"), shape, ["type", "command", "args", "prompt", "timeout"]):
            found += [_hook(each, hook) for each in at]
    return found


def _hook(at: Threshold | None, hook: dict[str, Any]) -> Hook:
    kind = _word(hook.get("type", "command"))
    if kind not in ("command", "prompt") or not isinstance(hook.get(kind), str) or not hook[kind].strip():
        raise Invalid("hooks of type `command` with a `command`, or of type `prompt` with a `prompt` or a /skill.")
    if kind == "prompt":
        return Hook(at, prompt=hook["prompt"].strip())
    timeout, args = _word(hook.get("timeout", 60)), hook.get("args")
    if not re.fullmatch(r"\d+(\.\d+)?", timeout) or not 0 < float(timeout) <= 500:
        raise Invalid("as a hook's timeout, a number of seconds up to 500.")
    if args is not None and not isinstance(args, list):
        raise Invalid("as a hook's args, a list.")
    return Hook(at, hook["command"].strip(), "", float(timeout), None if args is None else tuple(map(str, args)))


def _mappings(value: Any, shape: str, keys: list[str]) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise Invalid(f"{shape}.")
    for key in (key for item in value for key in item if key not in keys):
        raise Invalid(f"{shape}. '{key}' is not one of {', '.join(keys)}.{nearest(key, keys)}")
    return value


READERS: dict[str, Callable[[Any], Any]] = {
    **{f"thresholds.{level}": threshold for level in LEVELS},
    **{f"models.*.thresholds.{level}": threshold for level in LEVELS},
    "handoff.strategy": one_of("compact", "restart", "ask", "off"),
    "handoff.summary_chars": whole_number(2000, 200_000),
    "handoff.tail": whole_number(0, 200_000),
    "handoff.note": switch,
    "link": one_of("auto", "hooks"),
    "redact": switch,
    "fork_offer": one_of("on", "local", "off"),
    "cold_cache": one_of("offer", "auto", "off"),
    "plan_and_continue.at": threshold_or_off,
    "plan_and_continue.wait": whole_number(0, 3600),
    "hook_thresholds": thresholds,
    HOOKS_KEY: hooks,
    **{f"wording.{name}": words for name in WORDING},
}


def needs_trust(key: str) -> bool:
    return key in ("redact", HOOKS_KEY) or key.startswith("wording.")


def build(values: dict[str, Any]) -> Policy:
    models: dict[str, dict[str, Threshold]] = {}
    for key, value in values.items():
        if key.startswith("models."):
            model, _, level = key.removeprefix("models.").rpartition(".thresholds.")
            models.setdefault(model, {})[level] = value
    return Policy(
        thresholds={level: values[f"thresholds.{level}"] for level in LEVELS},
        models=models,
        strategy=values["handoff.strategy"],
        summary_chars=values["handoff.summary_chars"],
        tail=values["handoff.tail"],
        note=values["handoff.note"],
        link=values["link"],
        redact=values["redact"],
        fork_offer=values["fork_offer"],
        cold_cache=values["cold_cache"],
        plan_at=values["plan_and_continue.at"],
        plan_wait=values["plan_and_continue.wait"],
        hook_thresholds=values["hook_thresholds"],
        hooks=values[HOOKS_KEY],
        wording={name: values[f"wording.{name}"] for name in WORDING},
    )
