"""Finding the values that are given to a secret's name, in settings, code, commands, markup and queries."""

from collections.abc import Iterator
from typing import NamedTuple

from wrapclaude.text.redact import formats, values
from wrapclaude.text.redact.names import CUES, Kind, kind_of
from wrapclaude.text.redact.scanning import LINE_BREAK, MARGIN, QUOTE, Span, Text, pattern
from wrapclaude.text.redact.values import Value

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_-"
_REST_OF_NAME = r"[a-z0-9_-]{0,40}+ (?= [\s=:\"'`\\>\[\](<,?*%] )"
_NAME_ENDINGS = [f"{cue} {_REST_OF_NAME}" for cue in CUES]
# `key` and `auth` are everywhere, and only a value of some length needs a closer look.
_LONG_WORD_NEARBY = r"[\s\S]{1,60}? (?: [\w+/=.~:|-]{12} | \w:\w )"

# What can stand between a name and its value.
_SIGN = rf"""
    {QUOTE}? (?: \] | \[\d{{0,4}}\] | \*\* )?
    (?: [ ]? : [ ]? [&A-Za-z][\w\[\]|<>.' ]{{1,30}}? (?= [ ]=[ ] ) | [ ] string (?= [ ]=[ ] ) )?     # a type
    (?P<sign> [ \t]{{0,40}} (?: => | := | \?= | ={{2,3}} (?=[ ]) | = | :(?!:) ) (?: \*\*[ ] )? [ \t]{{0,40}} )
"""
_ON_THE_NEXT_LINE = rf"(?: [|>][+-]? | \( | \\ )? {LINE_BREAK}"
_THEN_A_VALUE_FIELD = rf"""(?i:
    {QUOTE}? (?: </\w{{1,20}}> )? [ ,;]{{0,8}} {LINE_BREAK}?
    (?: {QUOTE}? type {QUOTE}? [=:] [ ]? {QUOTE}? \w{{1,20}} {QUOTE}? [ ,]{{0,8}} {LINE_BREAK}? )?
    (?: (?: --type [ ] \w{{1,20}} [ ] )? -- (?: value | body | secret-string ) [ =] | -b [ ]
      | {QUOTE}? (?: parameter | default )? _? value {QUOTE}? [ ]{{0,8}} (?: => | [=:] ) [ ]{{0,8}}
      | (?P<element> < (?: value | string ) > ) )
)"""
_END_OF_TAG = rf"""
    (?: {QUOTE} | [ ] [^<>\n]{{0,100}}+ )? > {LINE_BREAK}?
    (?: <!\[CDATA\[ (?P<cdata> [^\n]{{1,500}}? ) \]\]> | (?P<content> [^<\n]{{1,5000}}+ ) (?= {LINE_BREAK}? </ ) )
"""
_NEXT_ARGUMENT = rf"(?: {QUOTE} [ ]? , [ ]? {LINE_BREAK}? | \( ) (?= [bu@]? {QUOTE} )"
_AFTER_A_FLAG = rf"""
      [ ]{{1,8}} (?: \\+ {LINE_BREAK} )?        # in a shell
    | {QUOTE}? {LINE_BREAK} -[ ]                # in a list of YAML
    | {QUOTE} , [ ]? {LINE_BREAK}? (?={QUOTE})  # in a list of JSON or code
"""

# What can stand before a name.
_LINE_START = rf"{MARGIN} (?P<indent> [ \t]* ) (?: -[ ] | \#[ ]? )? [\w.]* $"
_LABEL = r"""(?i) (?: ["'>] | (?: name | key | id ) [:= ] [ ]? | set [ ] ) [\w./:-]* $"""
_SETTER = r"""(?:
    \b (?: set | setx | setenv | ENV | ARG | SetEnv | config | \#?define | requirepass ) (?: [ ] -{1,2}[\w-]+ )*
) [ ]+ ["']? \S* $"""
_NETRC = rf"\b (?: machine | login ) [ \t]+ \S+ (?: [ \t]+ | {LINE_BREAK} ) -? $"
_PAIR_MAKER = r"""(?i)
    (?: define | set\w* | put\w* | add\w* | getenv | \.get | fetch | env | header ) [ ]? \( [ ]? \\* ["'] [\w.]* $
"""

_BEFORE_DATA = r"(?: /: | --from-literal= | [ ]-D[\w.]{1,100} ) $"

# What is code even where data is expected: a constant, a call or a lookup.
_PLAINLY_CODE = r"""
      [A-Z]+ (?: _[A-Z]+ )+ \W? $ | [a-z]+ \. [A-Z_]+ $
    | \w+ [._] [\w.]+ [(\[] | \w+ (?: [(\[] | \(\) ) $ | \(\)=> | \w+ \. \w+ [;}=] .
"""
_VALUE_FIELD_BEFORE = rf"""(?i)
    \b value {QUOTE}? [=:] [ ]? {QUOTE} ( [^"'\\]+ ) {QUOTE} ,? [ ]?
    {QUOTE}? (?: name | key ) {QUOTE}? [=:] [ ]? {QUOTE} $
"""
_IN_A_QUERY = r"""[^\s&\#"'`\\<>)]"""
_EARLIER_SETTING = r"""(?i)
    (?: jdbc: .* | \b (?: server | host | source | database | catalog | driver | dsn | port | uid | id | user
                    | \w{0,20}name | endpoint | protocol | security ) [ ]? = .* ) ;[ ]? (?: \w+[ ] )? $
"""
_IN_A_CONNECTION_STRING = r"""\{ (?: [^}\n] | \}\} ){1,200} \} (?=[;"'\\]|$) | [^;"'\n\\]{1,200} (?=;)"""


class _Name(NamedTuple):
    text: str
    kind: Kind
    start: int
    end: int
    before: str  # the rest of its line


def find(text: Text) -> Iterator[Span]:
    for cue in _NAME_ENDINGS:
        search, position = pattern(cue).search, 0
        while found := search(text.folded, position):
            spans = _secrets_at(text, *found.span())
            yield from spans
            position = max(found.end(), spans[-1][1]) if spans else found.end()


def _secrets_at(text: Text, position: int, end: int) -> list[Span]:
    """For the name that has a cue at this position, and this end."""
    lead = text.folded[max(0, position - 60) : position]
    start = position - len(lead) + len(lead.rstrip(_NAME_CHARACTERS))
    if text.folded.startswith("\n-", max(0, start - 1)) and not text.folded.startswith("--", start):
        start += 1  # the mark of a diff
    kind = kind_of(word := text.plain[start:end])
    if kind is None or (kind is Kind.VAGUE and not pattern(_LONG_WORD_NEARBY).match(text.plain, end)):
        return []
    name = _Name(word, kind, start, end, text.line_before(start))
    for syntax in (_assigned, _flag, _paired, _paired_in_reverse, _element, _argument, _after_a_space):
        if spans := syntax(text.plain, name):
            return spans
    return []


def _assigned(text: str, name: _Name) -> list[Span]:
    """`API_TOKEN=...`, `"password": "..."`, `'secret' => '...'`."""
    if text.startswith(("%3D", "%3d"), name.end):  # a query inside a query
        return _if_secret(name, Value(text, name.end + 3, rf"(?: (?!%26) {_IN_A_QUERY} )"))
    found = pattern(_SIGN).match(text, name.end)
    if not found:
        return []
    is_a_test_result = name.text.upper() == "PASS" and found[0][0] == ":" and name.text != "pass"
    if is_a_test_result or (found[0] == ":" and "arn:" in name.before) or name.before.endswith("::"):
        return []
    if name.text.lower().endswith("authorization"):
        return formats.authorization(text, found.end())
    if found[0] == "=" and (spans := _in_a_list_of_settings(text, name)) is not None:
        return spans
    if below := pattern(_ON_THE_NEXT_LINE).match(text, found.end()):
        return _below(text, name, below.end(), is_block=below[0][0] in "|>")
    value = Value(text, found.end())
    return value.spans() if value.text and _is_assigned_secret(text, name, found["sign"], value) else []


def _in_a_list_of_settings(text: str, name: _Name) -> list[Span] | None:
    """In a query or a connection string. None if it is in neither."""
    if name.before.endswith(("?", "&", "&amp;", "#")):
        value = Value(text, name.end + 1, _IN_A_QUERY)
        return _if_secret(name, value)
    if not pattern(_EARLIER_SETTING).search(name.before[-100:]):
        return None
    if whole := pattern(_IN_A_CONNECTION_STRING).match(text, name.end + 1):
        return [whole.span()] if values.is_named_secret(name.text, whole[0]) else []
    return _if_secret(name, Value(text, name.end + 1))


def _below(text: str, name: _Name, position: int, is_block: bool) -> list[Span]:
    """A value on the line after its name, and in a block of YAML, the lines that carry it on."""
    value = Value(text, position)
    if not pattern(rf"{QUOTE}? [,;)]? (?: \n | $ )").match(text, value.end) and len(value.text) < values.JUDGED:
        return []
    if not (is_block or (values.is_random(value.text) and not pattern(r".* [:=(] [^=]* $").match(value.text))):
        return []
    if not (spans := _if_secret(name, value)) or (not value.is_quoted and values.is_code(value.text)):
        return []
    more = pattern(rf"(?: {LINE_BREAK} [\w+/-]{{16,}}+ ={{0,2}} (?= \n | $ ) )*+").match(text, spans[0][1])
    return [(value.start, more.end())] if more else spans


def _is_assigned_secret(text: str, name: _Name, sign: str, value: Value) -> bool:
    # In an env file, on a command line and in a connection string, a bare word is a value and not a variable.
    is_in_env = name.text.isupper() and not pattern(r"[,;{=] \w+ \. $").search(name.before[-20:])
    is_data = sign == "=" and (is_in_env or name.text.startswith("--") or pattern(_BEFORE_DATA).search(name.before))
    if "==" in sign and name.kind is Kind.TOKEN and not values.is_random(value.text):
        return False  # a parser's
    if value.is_quoted:
        return (values.is_named_secret if is_data else values.is_secret_literal)(name.text, value.text)
    if not values.is_named_secret(name.text, value.text):
        return False
    if is_data:
        return not (values.is_code(value.text) and pattern(_PLAINLY_CODE).match(value.text))
    return not values.is_code(value.text) and _is_bare_secret(text, name, sign, value)


def _is_bare_secret(text: str, name: _Name, sign: str, value: Value) -> bool:
    """Where a bare word may be a variable, a type or prose, it must look like a secret or stand as a setting does."""
    word = value.text
    if pattern(r"[,;{(\[] [\w$.]* $").search(name.before[-40:]) and pattern(r"[,;(){}]").search(word):
        return False  # an item of an expression, which runs on into the next
    if values.is_random(word):
        return values.is_secret_literal(name.text, word)
    if name.kind is Kind.VAGUE:
        return word.endswith("=")  # a short login in base64
    is_an_argument = word.isidentifier() and text.startswith((",", ";", ")"), value.end)
    if is_an_argument and not (sign == "=" and name.text[0].isupper()):  # but for the start of a connection string
        return False
    is_a_word = pattern(r"[&*!]* [A-Za-z_]+ \W* $").match(word)
    if values.is_mixed(word) and not is_a_word:
        return True
    return _is_a_line_of_settings(text, name, sign, value) and (name.text.isupper() or _could_be_chosen(name, word))


def _is_a_line_of_settings(text: str, name: _Name, sign: str, value: Value) -> bool:
    """A name and a value with nothing else, as in YAML. With `=`, a line that is indented is more likely code."""
    line = pattern(_LINE_START).match(name.before)
    if not line or not pattern(r"[ \t]* (?: \n | $ | [ ]\# | \\*\" )").match(text, value.end):
        return False
    return sign.strip() == ":" or (sign.strip() == "=" and not line["indent"])


def _could_be_chosen(name: _Name, word: str) -> bool:
    """Whether someone could have chosen this plain word as a secret, and it is no type or variable."""
    is_a_type = word.isalpha() and word[0].isupper() and name.text[0].islower()
    is_a_variable = word.isalpha() and (values.is_words(word) or name.kind is Kind.TOKEN)
    return len(word) >= 6 and word.isascii() and not (is_a_type or is_a_variable or values.is_common_word(word))


def _flag(text: str, name: _Name) -> list[Span]:
    """`--password ...`, also as the next item of a list."""
    is_flag = name.text.startswith("--") or (name.text.startswith("-") and name.before.endswith((" ", '"', "'")))
    if not is_flag or not (found := pattern(_AFTER_A_FLAG).match(text, name.end)):
        return []
    value = Value(text, found.end())
    if value.text.startswith("-") or _is_about_the_flag(value):
        return []
    return _if_secret(name, value)


def _is_about_the_flag(value: Value) -> bool:
    """As in `--password PASSWORD` in a usage line, "the --token flag", or a path or an id given to `--secret`."""
    usage = r"""[A-Z_]+ \W* $ | (?: id | src | type ) = | [\[(<] [A-Za-z] [^\d]* $
        | (?: and | or | is | to | for | in | was | with | on | the | when | if | via | instead
            | will | can | must | may | are | as | from | not | does | at | by | so | but | requires | takes
            | (?: flag | option | argument | parameter | switch ) e?s? ) \W? $"""
    if value.is_quoted:
        return bool(pattern(r"[A-Z][a-z]+ [ ] [A-Za-z]").match(value.text))
    return bool(pattern(usage).match(value.text)) or len(value.text) < 3


def _paired(text: str, name: _Name) -> list[Span]:
    """`name: DB_PASSWORD` and then `value: ...`, or `<add key="ApiKey" value="..."/>`."""
    found = pattern(_THEN_A_VALUE_FIELD).match(text, name.end)
    if not found or not pattern(_LABEL).search(name.before[-80:]):
        return []
    value = Value(text, found.end(), r"[^<\n]") if found["element"] else Value(text, found.end())
    could_be_code = " = " in found[0] or pattern(_PLAINLY_CODE).match(value.text) or name.before.endswith('"')
    is_code = not value.is_quoted and could_be_code and values.is_code(value.text)
    return [] if is_code else _if_secret(name, value)


def _paired_in_reverse(text: str, name: _Name) -> list[Span]:
    """`{"value": "...", "name": "API_KEY"}`."""
    if not pattern(rf"{QUOTE} [ ]? [}}/>]").match(text, name.end):
        return []
    found = pattern(_VALUE_FIELD_BEFORE).search(text, name.start - len(name.before), name.start)
    return [found.span(1)] if found and values.is_named_secret(name.text, found[1]) else []


def _element(text: str, name: _Name) -> list[Span]:
    """`<password>...</password>` and `<property name="password">...</property>`."""
    opening = r"""(?: < (?: [\w.]+[:.] )? | < (?: property | entry | string | param\w* | setting | item | prop ) [ ]
                       (?: name | key ) = \\* ["'] [\w.]* ) $"""
    found = pattern(_END_OF_TAG).match(text, name.end)
    if not found or not pattern(opening).search(name.before[-80:]):
        return []
    group = "cdata" if found["cdata"] else "content"
    # An element that is only labelled so may be a translation: <string name="password">Enter it</string>.
    is_secret = values.is_named_secret if name.before.endswith(("<", ":")) else values.is_secret_literal
    return [found.span(group)] if is_secret(name.text, found[group].strip()) else []


def _argument(text: str, name: _Name) -> list[Span]:
    """`define('DB_PASSWORD', '...')` and `setPassword("...")`."""
    found = pattern(_NEXT_ARGUMENT).match(text, name.end)
    if not found:
        return []
    value = Value(text, found.end())
    if found[0] == "(":
        is_given = name.text.lower().startswith(("set", "with")) or values.is_random(value.text)
    else:
        is_given = bool(pattern(_PAIR_MAKER).search(name.before[-80:]))
    return value.spans() if is_given and values.is_secret_literal(name.text, value.text) else []


def _after_a_space(text: str, name: _Name) -> list[Span]:
    """`aws configure set aws_secret_access_key ...`, a `.netrc`, SQL's `PASSWORD '...'`, and "the password is ..."."""
    found = pattern(r"""["']? [ \t]{1,40} (?P<verb> (?: is | was | to ) :? [ ] )?""").match(text, name.end)
    if not found or not (value := Value(text, found.end())).text or value.text[0] in "=-":
        return []
    if found["verb"]:
        word = value.text.rstrip(".")
        is_given = values.is_random(word) or (name.kind is Kind.PASSWORD and values.is_mixed(word.strip("*!")))
        return _if_secret(name, value) if is_given and not values.is_code(word) else []
    return _if_secret(name, value) if _is_set_by_a_space(text, name, value) else []


def _is_set_by_a_space(text: str, name: _Name, value: Value) -> bool:
    if name.text.lower() == "password" and (_is_in_netrc(text, name, value) or _is_in_sql(text, name, value)):
        return True
    if not value.is_quoted and values.is_code(value.text):
        return False
    ends_there = pattern(rf"{QUOTE}? [ \t]* (?: \n | $ | [;&|\"] | -- )").match(text, value.end)
    if not ends_there and len(value.text) < values.JUDGED:
        return False
    if pattern(_SETTER).search(name.before[-100:]):
        could_be_prose = (name.text + value.text).isalpha() and name.text.islower() and not value.is_quoted
        return not could_be_prose or "config" in name.before.lower()
    # A line of a file such as redis.conf, which is a name and a value and nothing else.
    is_password = name.kind is Kind.PASSWORD and values.is_mixed(value.text.strip("*&"))
    looks_secret = is_password or values.is_random(value.text) or name.text in ("requirepass", "masterauth")
    return looks_secret and bool(pattern(_LINE_START).match(name.before))


def _is_in_sql(text: str, name: _Name, value: Value) -> bool:
    is_statement = name.text.isupper() or pattern(r"(?i) \b (?: create | alter | mysqladmin ) [ ]").search(name.before)
    return value.is_quoted and text[value.start - 1] == "'" and bool(is_statement)


def _is_in_netrc(text: str, name: _Name, value: Value) -> bool:
    """And not in a sentence that has "login" and "password" in it."""
    if not pattern(_NETRC).search(text[max(0, name.start - 200) : name.start]):
        return False
    ending = r"""["']? [ \t]* (?: \n | $ | ["'\\] | (?: machine | login | account | default | port ) [ ] )"""
    return bool(pattern(ending).match(text, value.end))


def _if_secret(name: _Name, value: Value) -> list[Span]:
    return value.spans() if values.is_named_secret(name.text, value.text) else []
