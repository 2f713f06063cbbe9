"""Which overflow folder a verb means, from wherever in a project it is run."""

from pathlib import Path

from wrapclaude.store.overflow import Overflow
from wrapclaude.system import files


def overflow_here() -> Overflow:
    """The nearest folder at or above this one, within the main checkout, that has saved files; or else this one."""
    here = files.main_checkout(Path.cwd())
    root = files.project_root(here)
    candidates = [Overflow(folder) for folder in (here, *here.parents) if folder.is_relative_to(root)]
    return next((overflow for overflow in candidates if overflow.has_files()), candidates[0])


def overflows_here() -> list[Overflow]:
    """That one, and a worktree's own, which holds its spilled results."""
    main, root = overflow_here(), files.project_root(Path.cwd())
    return [main] if root == main.project else [main, Overflow(root)]
