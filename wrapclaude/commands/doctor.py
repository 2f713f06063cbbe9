"""Check which claude and link would be used, the policy and the settings, and try a real handoff with your claude."""

import argparse
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from wrapclaude.claude import limits, program, setup
from wrapclaude.claude.arguments import Arguments
from wrapclaude.claude.quirks import Quirks, dotted
from wrapclaude.claude.settings import Settings
from wrapclaude.commands.places import overflow_here
from wrapclaude.config import layers, moving_hooks
from wrapclaude.core.scale import Scale
from wrapclaude.demo.sandbox import Sandbox
from wrapclaude.demo.scenario import Scenario
from wrapclaude.model.policy import Policy
from wrapclaude.store import journal
from wrapclaude.system.errors import UserError
from wrapclaude.system.processes import is_on
from wrapclaude.text.shorten import one_line

type Finding = tuple[Literal["ok", "note", "FAIL", "paste"], str]
_WHAT_EACH_DOES = {
    "mod": "Everything worked through the mod.",
    "guarded": "Your organisation keeps compaction from mods, so Claude Code compacts and our briefing is added.",
    "hooks": "There was no mod, so Claude Code compacts and our briefing is added, and a new session needs a relaunch.",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--quick", action="store_true", help="leave out the handoff")


def run(options: argparse.Namespace) -> int:
    failed = False
    for verdict, words in _findings(options):
        # YAML starts at the margin, so that it can be pasted as it is.
        print(f"\n{words}" if verdict == "paste" else f"{verdict:5} {one_line(words, 600)}", flush=True)
        failed |= verdict == "FAIL"
    return int(failed)


def _findings(options: argparse.Namespace) -> Iterator[Finding]:
    settings = Settings.read(Path.cwd())
    try:
        loaded = layers.load(Path.cwd(), options.wrap_config, settings.files)
        policy: Policy | None = loaded.policy
        yield "ok", "The policy reads well. `wrapclaude ctx config` shows it."
        yield from (("note", notice[0].upper() + notice[1:]) for notice in loaded.notices)
        yield from _hooks_to_move(settings)
    except UserError as error:
        policy = None
        yield "FAIL", f"{error} Put that right: claude is not started until then."
    try:
        claude = program.find()
    except UserError as error:
        yield "FAIL", str(error)
        return
    version = claude.version()
    if version:
        yield "ok", f"Claude Code {dotted(version)}, at {claude.path}"
    else:
        yield "FAIL", f"{claude.path} did not answer --version. Reinstall it, or set WRAPCLAUDE_CLAUDE to another."
    if not policy:
        return
    yield from _last_launch()
    choice = setup.choose(policy, Arguments([]), settings, claude, version)
    if choice.link == "none":
        yield "FAIL", f"No link, so no protection: {choice.why}. Change that, or ask whoever manages the setting."
        return
    yield "ok", f"The {choice.link} link: {choice.why}."
    yield from _sizes(policy, claude, settings, Quirks.of(version))
    yield from _obstacles(policy, settings)
    if not options.quick:
        yield from _trial(claude, policy, choice)


def _hooks_to_move(settings: Settings) -> Iterator[Finding]:
    for move in moving_hooks.moves(Path.cwd(), settings.files):
        how = f"Put this in place of `hooks:` in {move.target}" if move.replaces else f"Add this to {move.target}"
        trust = " Then run `wrapclaude ctx trust`." if move.needs_trust else ""
        yield "note", f"{how}, and delete ContextThreshold from {' and '.join(move.sources)}.{trust}"
        yield "paste", move.text


def _last_launch() -> Iterator[Finding]:
    """The trial below runs in a scratch HOME, so only this shows what the user's own login allows."""
    logged = journal.last_launch()
    if not logged:
        yield "note", "You have not run a session yet. Run one, and this will also say what your own login allows."
        return
    launch = f"Your last launch ({time.strftime('%Y-%m-%d %H:%M', time.localtime(logged['launched']['time']))})"
    if logged["launched"]["link"] == "none":
        yield "note", f"{launch} had no protection, since {logged['launched']['why']}."
    elif "session" not in logged:
        yield (
            "note",
            f"{launch} had no protection: Claude Code ran neither our mod nor our hooks. A policy may forbid them.",
        )
    else:
        link = logged.get("link", logged["session"])["link"]
        yield "ok" if link == "mod" else "note", f"{launch} used the {link} link. {_WHAT_EACH_DOES.get(link, '')}"
    if "session" in logged and not logged.get("link", {}).get("recall", True):
        yield "note", "In that launch the model had no recall tool. Your MCP settings or a policy may forbid it."
    if "not_stored" in logged:
        yield "note", f"In that launch nothing was archived. {logged['not_stored']['why']}."
    if "fault" in logged:
        yield "note", f"That launch had a fault of ours: {logged['fault']['error']} at {logged['fault']['at']}."


def _sizes(policy: Policy, claude: program.Program, settings: Settings, quirks: Quirks) -> Iterator[Finding]:
    model = settings.variable("ANTHROPIC_MODEL") or settings.get("model")
    flags = [f"--model={model}"] if model else []
    sandbox = Sandbox(claude.path)
    try:
        reported = quirks.compacts_large_windows_early and limits.ask(claude, flags, sandbox.env, sandbox.project)
    finally:
        sandbox.close()
    name, window = reported or ("a model with a 200k window (/ctx in a session gives yours)", "200k")
    scale = Scale(policy, limits.usable(settings, limits.tokens(window) or 200_000, quirks), name)
    yield (
        "ok",
        f"For {name}: {scale.usable:,} tokens usable; yellow at {scale.yellow:,}, orange at {scale.orange:,}, red "
        f"at {scale.red:,}.",
    )
    if policy.thresholds_for(name)["red"].tokens(scale.usable) > scale.usable:
        yield "note", "The policy's red is past the usable context, so that is where it falls. Lower thresholds.red."


def _obstacles(policy: Policy, settings: Settings) -> Iterator[Finding]:
    if policy.strategy == "off":
        yield "note", "handoff.strategy is off, so there are warnings and archives but no handoff. Set it to compact."
    if is_on(settings.variable("DISABLE_COMPACT")):
        yield "note", "DISABLE_COMPACT rules out a handoff in place, so a full context starts a new session. Unset it."
    elif not settings.compacts_by_itself():
        yield "note", "Auto-compact is off, so there is no backstop if a handoff fails. Turn it on in /config."
    if settings.variable("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"):
        yield "note", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE shrinks the usable context. Unset it, and set thresholds.red."
    if settings.get("allowedHttpHookUrls") is not None:
        yield (
            "note",
            "allowedHttpHookUrls makes our hooks run as commands, which slows each step. Remove it if you can.",
        )
    overflow = overflow_here()
    existing = next(folder for folder in (overflow.folder, *overflow.folder.parents) if folder.exists())
    if overflow.is_a_link() or not os.access(existing, os.W_OK):
        yield (
            "note",
            f"{overflow.folder} is a link or cannot be written, so files go to {overflow.spare}. Make it a plain "
            f"folder.",
        )


def _trial(claude: program.Program, policy: Policy, choice: setup.Choice) -> Iterator[Finding]:
    scenario = Scenario(claude.path, link=policy.link)
    try:
        outcome = scenario.perform(watched=False)
    finally:
        scenario.sandbox.close()
    if outcome.failures:
        remedy = "Set `link: hooks` in your policy, or update" if outcome.link == "mod" else "Update"
        yield "FAIL", f"A trial handoff failed: {'; '.join(outcome.failures)}. {remedy} wrapclaude."
    elif outcome.link not in (choice.link, "guarded"):
        yield (
            "FAIL",
            "Our mod did not load in this Claude Code, so the hooks link did the trial handoff. Update wrapclaude.",
        )
    else:
        yield "ok", f"A trial against a scripted API: {next(event for event in outcome.events if 'handoff' in event)}."
