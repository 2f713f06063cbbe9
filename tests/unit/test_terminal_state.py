"""What is learnt from the bytes that pass: the terminal's modes, and whether there may be a draft."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wrapclaude.terminal.keys import Keys
from wrapclaude.terminal.modes import Modes

SEQUENCES = st.sampled_from([
    b"\x1b[?1049h", b"\x1b[?1049l", b"\x1b[?1000;1006h", b"\x1b[?1006l", b"\x1b[?25l", b"\x1b[?25h", b"\x1b[>5u",
    b"\x1b[<u",
    b"\x1b[<2u", b"\x1b[>4;2m", b"\x1b[>4m", b"\x1b[?", b"\x1b", b"\x1b[?;h", b"\x1b[31m",
])  # fmt: skip
OUTPUT = st.lists(SEQUENCES | st.binary(max_size=6)).map(b"".join)


def after(*chunks):
    modes = Modes()
    for chunk in chunks:
        modes.feed(chunk)
    return modes


def test_what_was_left_on_is_turned_off_and_the_screen_is_left_last():
    modes = after(b"\x1b[?1049h\x1b[?25l\x1b[?1000;2004h\x1b[?1000l\x1b[>5u\x1b[>4;2m")
    assert modes.undo() == b"\x1b[<u\x1b[>4m\x1b[?25h\x1b[?2004l\x1b[?1049l\x1b[0m"


@given(OUTPUT, st.integers(1, 9))
def test_modes_do_not_depend_on_how_the_output_is_cut_and_undoing_leaves_nothing(output, size):
    undo = after(output).undo()
    assert after(*(output[n : n + size] for n in range(0, len(output), size))).undo() == undo
    assert after(output, undo).undo() == b""


@pytest.mark.parametrize(
    ("keys", "draft"),
    [
        (
            [
                b"\x1b[I",
                b"\x1b[<35;9;9M",
                b"\x1b[?62;4c",
                b"\x1bP>|kitty\x1b\\",
                b"\x1b]11;rgb:0/0/0\x07",
                b"\x1b[?997;1n",
            ],
            False,
        ),
        ([b"\x1b[<35;", b"9;9M"], False),
        ([b"\x1b", b"\x1b[Z", b"\x0f", b"\r"], False),
        ([b"a"], True),
        ([b"\x1b[97u"], True),
        (["é".encode(), b"\x7f"], False),
        ([b"ab", b"\x1b[D", b"\x1b[D", b"\x7f", b"\x7f"], True),
        ([b"\x1b[A"], True),
        ([b"hello\r"], True),
        ([b"hello\r", "submitted"], False),
        ([b"hello", b"\x1b[13u", b"next", "submitted"], True),
        ([b"\x1b[200~one\rtwo", b"\x1b[201~", "submitted"], True),
        ([b"\x1b[200~one\x1b[20", b"1~\r", "submitted"], False),
        ([b"kept", b"\x13", b"other\r", "submitted"], True),
    ],
)
def test_a_draft_is_suspected_unless_the_box_is_surely_empty(keys, draft):
    watched = Keys()
    for key in keys:
        watched.submitted() if key == "submitted" else watched.feed(key)
    assert watched.may_have_draft == draft


@given(st.lists(SEQUENCES | st.binary()))
def test_after_any_input_a_typed_word_is_a_draft(chunks):
    keys = Keys()
    for chunk in [*chunks, b"\x07\x07\x07\x07", b"word"]:
        keys.feed(chunk)
    assert keys.may_have_draft
