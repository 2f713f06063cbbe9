"""How versions of Claude Code differ. The tests run only 2.1.63 and 2.1.361, so the line is drawn where mods came."""

from typing import NamedTuple

type Version = tuple[int, ...]
OLDEST, FIRST_WITH_MODS = (2, 1, 63), (2, 1, 287)


class Quirks(NamedTuple):
    """What one version can do."""

    loads_mods: bool
    has_batch_hook: bool  # with it came StopFailure, Interrupt and UserPromptExpansion
    hooks_take_args: bool  # so that no shell is needed
    hooks_name_subagents: bool
    hooks_replace_any_result: bool  # and not only an MCP tool's
    keeps_last_exchange: bool  # as it is, when it compacts
    names_sessions: bool  # with --name
    command_prefix: str  # of a plugin's commands
    first_settings_flag_wins: bool
    keeps_local_settings_at_root: bool  # of the repository, and not only where it was started
    compacts_large_windows_early: bool
    refusal_reserve: int  # with compaction off, it refuses to send this far below its window
    seconds_for_a_part: float  # to take in one hook's part of a briefing, where nothing shows that it has

    @staticmethod
    def of(version: Version | None) -> Quirks:
        """A version that is not known is taken to be a recent one."""
        if not version or version >= FIRST_WITH_MODS:
            return RECENT
        return EARLY._replace(keeps_local_settings_at_root=version >= (2, 1, 211))


RECENT = Quirks(
    loads_mods=True,
    has_batch_hook=True,
    hooks_take_args=True,
    hooks_name_subagents=True,
    hooks_replace_any_result=True,
    keeps_last_exchange=True,
    names_sessions=True,
    command_prefix="/",
    first_settings_flag_wins=False,
    keeps_local_settings_at_root=True,
    compacts_large_windows_early=True,
    refusal_reserve=23_000,
    seconds_for_a_part=0.002,
)
EARLY = Quirks(
    loads_mods=False,
    has_batch_hook=False,
    hooks_take_args=False,
    hooks_name_subagents=False,
    hooks_replace_any_result=False,
    keeps_last_exchange=False,
    names_sessions=False,
    command_prefix="/wrapclaude:",
    first_settings_flag_wins=True,
    keeps_local_settings_at_root=False,
    compacts_large_windows_early=False,
    refusal_reserve=3000,
    seconds_for_a_part=0.1,
)


def dotted(version: Version) -> str:
    return ".".join(map(str, version))
