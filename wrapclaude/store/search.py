"""Searching saved files, through an SQLite FTS5 index that is brought up to date at each search.

The index holds only the words of those files, which are redacted, and where each passage is. It can be made again.
"""

import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from wrapclaude.store.markdown import HEADING
from wrapclaude.system import files
from wrapclaude.text import passages
from wrapclaude.text.printable import printable

FORMAT = 1
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS files(id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp TEXT, start INT, length INT, crc INT);
CREATE TABLE IF NOT EXISTS passages(
    id INTEGER PRIMARY KEY AUTOINCREMENT, file INT, turn INT, speaker TEXT, offset INT, length INT
);
CREATE INDEX IF NOT EXISTS by_file ON passages(file, offset);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, content='', tokenize='porter unicode61 remove_diacritics 2');
PRAGMA user_version = {FORMAT};
"""
# Only the newest matches are ranked, so that a word which is in every passage costs no more than any other.
_SEARCH = """
SELECT file, turn, speaker, offset, length, score FROM (
    SELECT p.*, -bm25(words) AS score FROM words CROSS JOIN passages p ON p.id = words.rowid
    WHERE words MATCH ? AND p.file IN (SELECT id FROM wanted) ORDER BY words.rowid DESC LIMIT 3000
) ORDER BY score DESC LIMIT 100
"""
_PASSAGE_BYTES = 2000
_BYTES_A_COMMIT = 16 << 20  # each commit is slow, but another session waits for it, and an interrupt loses all since
_SHOWN_CHARS = 500
_TURN = re.compile(re.escape(HEADING).encode() + rb"(\d+): (.*)\n?")
_NEXT_TURN = re.compile(b"\n" + _TURN.pattern)
_AFTER_THEIR_WORDS = re.compile(rb"\n[^>\n]")
_INNER_WORD = re.compile(r"[A-Z](?<=[a-z].)[a-z]+")  # of a camelCase name
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f]")  # scripts with no spaces between words
_THE_USER = "the user"


class Passage(NamedTuple):
    file: str
    turn: int  # 0 in a file that has no turns
    speaker: str
    score: float
    text: str


def search(index: Path, paths: list[Path], query: str, most: int) -> list[Passage]:
    """The best first, and one for each turn. Raises OSError."""
    paths = [path for path in paths if path.suffix in (".md", ".txt")]
    try:
        try:
            return _search(index, paths, passages.terms_of(query), most)
        except sqlite3.OperationalError:  # such as a full disk, or another session that is still indexing
            raise
        except sqlite3.DatabaseError:  # it is damaged, or of another format
            forget(index)
            return _search(index, paths, passages.terms_of(query), most)
    except sqlite3.Error as error:
        raise OSError(f"the search index {index} cannot be used: {error}") from None


def forget(index: Path) -> None:
    """An index keeps the words of files that are gone, so it goes with them."""
    for ending in ("", "-journal"):
        index.with_name(index.name + ending).unlink(missing_ok=True)


def _search(index: Path, paths: list[Path], terms: list[str], most: int) -> list[Passage]:
    if not index.exists():
        index.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        open(index, "ab", opener=files.owner_only).close()
    with closing(sqlite3.connect(index, timeout=15, isolation_level=None)) as database:
        if (version := database.execute("PRAGMA user_version").fetchone()[0]) not in (0, FORMAT):
            raise sqlite3.DatabaseError("another format")
        if not version:
            database.executescript(_SCHEMA)
        wanted = _update(database, paths)
        database.execute("CREATE TEMP TABLE wanted(id INTEGER PRIMARY KEY)")
        database.executemany("INSERT INTO wanted VALUES (?)", [(file,) for file in wanted])
        found: dict[object, Passage] = {}
        for match in _matches(terms):
            rows = database.execute(_SEARCH, (match,)).fetchall()
            ranked = [_passage(terms, *wanted[file], *row) for file, *row in rows[: 4 * most]]
            for passage in sorted(ranked, key=lambda passage: -passage.score):
                found.setdefault((passage.file, passage.turn or passage.text), passage)
            if len(found) >= most:
                break
    return list(found.values())[:most]


def _matches(terms: list[str]) -> list[str]:
    """All the words, then any of them, then any word that starts with one. Each is quoted, so that none is syntax."""
    phrases = ['"' + _spaced(term).replace('"', " ").replace("\0", " ") + '"' for term in terms]
    forms = [" AND ".join(phrases), " OR ".join(phrases), " OR ".join(f"{each}*" for each in phrases if len(each) > 5)]
    return [form.encode(errors="replace").decode() for form in dict.fromkeys(forms) if form]


def _passage(
    terms: list[str], path: Path, start: int, turn: int, speaker: str, offset: int, length: int, score: float
) -> Passage:
    with path.open("rb") as file:
        file.seek(start + offset)
        text = printable(file.read(length).decode(errors="ignore"))
    _, begin, end = passages.best(text, terms, _SHOWN_CHARS)
    if len(terms) > 1 and " ".join(terms) in text.lower():
        score *= 1.5
    if speaker == _THE_USER:
        score *= 1.2
    return Passage(str(path), turn, speaker, round(score, 2), text[begin:end].strip())


# Keeping it up to date


def _update(database: sqlite3.Connection, paths: list[Path]) -> dict[int, tuple[Path, int]]:
    """Returns each file's id, with its path and where its text starts."""
    known = {path: rest for path, *rest in database.execute("SELECT path, id, stamp, start FROM files")}
    wanted, uncommitted = {}, 0
    for path in paths:
        with suppress(FileNotFoundError):
            stat = path.stat()
            stamp = f"{stat.st_size} {stat.st_mtime_ns}"
            file, indexed, start = known.get(ascii(str(path)), (0, "", 0))
            if indexed != stamp:
                with path.open("rb") as text:
                    if not database.in_transaction:
                        database.execute("BEGIN IMMEDIATE")
                    file, start = _take_in(database, path, stamp, text)
                uncommitted += stat.st_size
            wanted[file] = (path, start)
        if uncommitted >= _BYTES_A_COMMIT:
            database.commit()
            uncommitted = 0
    database.commit()
    return wanted


def _take_in(database: sqlite3.Connection, path: Path, stamp: str, text: BinaryIO) -> tuple[int, int]:
    """An archive grows at its end, so only its last turn and what follows is read again."""
    is_archive, key = path.name.startswith("session-"), ascii(str(path))
    start = len(text.readline()) if is_archive else 0  # its first line changes with every save
    database.execute("INSERT OR IGNORE INTO files(path, length, crc) VALUES (?, 0, 0)", (key,))
    file, length, crc = database.execute("SELECT id, length, crc FROM files WHERE path = ?", (key,)).fetchone()
    if _crc(text, start, length) != crc:
        length = 0
    database.execute("DELETE FROM passages WHERE file = ? AND offset >= ?", (file, length))
    text.seek(start + length)
    last_turn = 0
    for turn, speaker, offset, data in _passages_in(text, length, is_archive):
        row = database.execute(
            "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)", (file, turn, speaker, offset, len(data))
        )
        words = data.decode(errors="ignore")
        words = f"{_spaced(words)} {' '.join(_INNER_WORD.findall(words))}"
        database.execute("INSERT INTO words(rowid, text) VALUES (?, ?)", (row.lastrowid, words))
        if turn != last_turn:
            last_turn, length = turn, offset - len(f"{HEADING}{turn}: {speaker}\n".encode())
    values = (stamp, start, length, _crc(text, start, length), file)
    database.execute("UPDATE files SET stamp = ?, start = ?, length = ?, crc = ? WHERE id = ?", values)
    return file, start


def _passages_in(text: BinaryIO, offset: int, has_turns: bool) -> Iterator[tuple[int, str, int, bytes]]:
    """Each with its turn, speaker and offset. Only in an archive is a heading ours, and a line with > the user's."""
    turn, speaker, at_line_start, start = 0, "", True, text.tell() - offset
    while data := text.read(_PASSAGE_BYTES):
        if has_turns and at_line_start and (heading := _TURN.match(data)):
            turn, speaker, data = int(heading[1]), printable(heading[2].decode(errors="ignore")), heading[0]
        else:
            if speaker == _THE_USER and at_line_start and data[:1] not in b">\n":
                speaker = "attached"
            if unfinished := len(data.rpartition(b"\n")[2]):  # to the end of the line, unless that is long too
                data += text.readline(_PASSAGE_BYTES - unfinished)
            if has_turns and (end := (_AFTER_THEIR_WORDS if speaker == _THE_USER else _NEXT_TURN).search(data)):
                data = data[: end.start() + 1]
            yield turn, speaker, offset, data
        offset, at_line_start = offset + len(data), data.endswith(b"\n")
        text.seek(start + offset)


def _crc(text: BinaryIO, start: int, length: int) -> int:
    text.seek(start)
    crc = 0
    while length > 0 and (data := text.read(min(length, 1 << 20))):
        crc, length = zlib.crc32(data, crc), length - len(data)
    return crc


def _spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", text)
