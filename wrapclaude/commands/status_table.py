"""The table of `ctx status`: a line for each session and each subagent, none wider than the terminal."""

from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from wrapclaude.commands.colours import LEVEL_COLOURS
from wrapclaude.model.status import AgentStatus, Status
from wrapclaude.text.numbers import bar, plural, thousands
from wrapclaude.text.shorten import one_line

_STATES = {"waiting": "needs you"}
_TITLES = ("name", "project", "model", "context", "a step", "to red", "handoffs", "state")
_FIRST_TO_GO = ("a step", "model", "to red", "handoffs")
_ROOM_FOR_NAMES = 30  # a column goes before the name and the project together get less than this
_MOST_CHARS = 300
_BRANCH_OFF = "  └ "


class Row(NamedTuple):
    cells: dict[str, str]  # by title. With no project, the name may take that column too.
    colour: str = "none"
    branch: str = ""


def table(running: list[Status], width: int, height: int | None = None) -> Text:
    """With a `height` that is too small for all, the sessions that most need a look come first."""
    if not running:
        return Text("No wrapped session is running.")
    groups = [(status, _rows(status)) for status in running]
    rows = [row for _, group in groups for row in group]
    widths, left_out = _widths(rows, width), []
    if height and len(rows) >= height:
        groups.sort(key=lambda group: (group[0].state != "waiting", -(group[0].percent or 0)))
        rows = [row for _, group in groups for row in group]
        rows, left_out = rows[: max(1, height - 2)], rows[max(1, height - 2) :]
    lines = [_line(Row({title: title for title in _TITLES}), widths), *(_line(row, widths) for row in rows)]
    lines[0].stylize("bold")
    if left_out:
        lines.append(Text(f"… and {plural(len(left_out), 'more line')}. Without --watch, all are shown."))
    return Text("\n", no_wrap=True, overflow="ellipsis").join(lines)


def _rows(status: Status) -> list[Row]:
    cells = {
        "name": status.name or status.session[:8] or f"pid {status.pid}",
        "project": Path(status.project).name or status.project,
        "model": one_line(status.model.removeprefix("claude-"), 24),
        "a step": f"+{thousands(status.tokens_per_step)}",
        "to red": "-" if status.steps_to_red is None else plural(status.steps_to_red, "step"),
        "handoffs": str(status.handoffs),
        "state": _STATES.get(status.state, status.state),
    }
    cells = {title: one_line(text, _MOST_CHARS) for title, text in cells.items()}
    cells["context"] = _gauge(100 * status.tokens / status.full if status.full else status.percent) or "not known yet"
    rows = [Row(cells, LEVEL_COLOURS.get(status.level, "none"), one_line(status.branch, _MOST_CHARS))]
    rows += map(_agents_row, status.agents)
    if (unmeasured := status.subagents - len(status.agents)) > 0:
        rows.append(Row({"name": _BRANCH_OFF + plural(unmeasured, "more subagent" if status.agents else "subagent")}))
    return rows


def _agents_row(agent: AgentStatus) -> Row:
    name = _BRANCH_OFF + (one_line(agent.name, _MOST_CHARS) or "a subagent")
    context = _gauge(agent.percent) or f"{thousands(agent.tokens)} tokens"
    return Row({"name": name, "context": context, "handoffs": str(agent.handoffs)})


def _gauge(percent: float | None) -> str:
    return "" if percent is None else f"{bar(percent)} {int(percent):3}%"


def _widths(rows: list[Row], width: int) -> dict[str, int]:
    """Of the columns that are shown. The name and the project share what the others leave."""
    sessions = [row for row in rows if "project" in row.cells]
    widths = {title: max(len(title), *(cell_len(row.cells[title]) for row in sessions)) for title in _TITLES}
    widths["context"] = len(_gauge(100))
    name = widths["name"]
    project = max(widths["project"], *(cell_len(_place(row, 2 * _MOST_CHARS)) for row in sessions))
    wanted = max(name + project, *(cell_len(row.cells["name"]) for row in rows))

    def room() -> int:
        return width - sum(size + 1 for title, size in widths.items() if title not in ("name", "project")) - 1

    for title in _FIRST_TO_GO:
        if room() < min(wanted, _ROOM_FOR_NAMES):
            del widths[title]
    shared = max(8, min(room(), wanted))
    widths["name"] = min(name, max(shared * 2 // 5, shared - project))
    widths["project"] = shared - widths["name"]
    return widths


def _line(row: Row, widths: dict[str, int]) -> Text:
    cells, widths = dict(row.cells), dict(widths)
    if "project" in cells:
        cells["project"] = _place(row, widths["project"])
    else:
        widths["name"] += 1 + widths.pop("project")
    line = Text()
    for title, width in widths.items():
        cell = set_cell_size(_fitted(cells.get(title, ""), width), width + 1)
        line.append(cell, row.colour if title == "context" else None)
    line.rstrip()
    return line


def _place(row: Row, width: int) -> str:
    project, room = row.cells["project"], width - len(" ()")
    if not row.branch or (room < 8 and cell_len(project + row.branch) > room):
        return project
    branch = _fitted(row.branch, max(room // 2, room - cell_len(project)))
    return f"{_fitted(project, room - cell_len(branch))} ({branch})"


def _fitted(text: str, width: int) -> str:
    """Cut in the middle, since names that start alike often differ at their ends."""
    if cell_len(text) <= width:
        return text
    tail = text[-width:]
    while cell_len(tail) > (width - 1) // 2:
        tail = tail[1:]
    return f"{set_cell_size(text, width - 1 - cell_len(tail)).rstrip()}…{tail}"
