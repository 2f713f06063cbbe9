"""Finding what means a password only to a certain program or function: `mysql -p...`, but not `mkdir -p`."""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from wrapclaude.text.redact.scanning import LINE_BREAK, QUOTE, Span, Text, at_each, pattern
from wrapclaude.text.redact.values import Value, is_placeholder, is_random


class Use(NamedTuple):
    """How some programs are given a secret."""

    programs: str  # a verbose pattern
    flags: str  # separated by spaces
    is_joined: bool = False  # the value must follow with no space, as what follows a space is something else
    separator: str = ""  # the value is a user, this, and the password


_USES = (
    Use(r"mysql\w* | mariadb[\w-]* | 7za? | (?:un)?rar", "-p", is_joined=True),
    Use(r"sshpass (?= (?: [ ]-[ve] )* \W* $ )", "-p"),  # any later -p is the port of ssh
    Use(r"(?: docker | podman | buildah | skopeo | nerdctl | oras | crane | registry ) \W+ login", "-p"),
    Use(r"(?: az | acr | oc | cf ) \W+ login", "-p"),
    Use(r"mongo(?: sh | dump | restore | export | import )? | cqlsh | cypher-shell | twine \W+ upload", "-p"),
    Use(r"(?: redis | valkey | keydb ) -(?: cli | benchmark )", "-a"),
    Use(r"sqlcmd | bcp | osql | mosquitto_[ps]ub | ipmitool | zip | unzip", "-P"),
    Use(r"ldap(?: search | add | modify | delete | whoami | passwd ) | security \W+ add-\w+-password", "-w"),
    Use(r"ssh-keygen", "-N -P"),
    Use(r"openssl \W+ (?: enc | aes[\w-]+ )", "-k -K"),
    Use(r"openssl", "-passin -passout", separator=":"),
    Use(r"nuget \W+ push", "-k"),
    Use(r"curl (?:\.exe)?", "-u -U --user --proxy-user", separator=":"),
    Use(r"curl (?:\.exe)?", "-b --cookie", separator="="),
    Use(r"https? | xh", "-a", separator=":"),
    Use(r"lftp", "-u", separator=","),
    Use(r"smbclient | rpcclient", "-U", separator="%"),
)
# Where a secret is known by its place in a command. Each is a cue, and a verbose pattern from there to the secret.
_PLACES = {
    "echo ": r"""echo [ ] (?: -n [ ] )?
        (?= [^|\n]{1,200}+ \| [^|\n]{0,200}? (?: --password-stdin | --with-token | sudo [ ] -S | chpasswd ) )""",
    "passw": r"""(?<=ht) passwd [ ] -\w{0,4}b\w{0,4} (?: [ ] \S{1,100} ){1,2} [ ]
        | (?<=SET[ ]) PASSWORD [ ] (?: FOR [ ] \S{1,100} [ ] )? =[ ] (?: PASSWORD\( )?""",
    "-securestring ": rf"-SecureString [ ] (?: -String [ ] | -AsPlainText [ ] )? (?= {QUOTE} )",
    "vault login ": r"vault [ ] login [ ] (?= [\w.-]{16} )",
}
# A call that takes a user and then a password. The bracket comes first, as one character is the fastest to search for.
_LOGIN_CALL = rf"""
    \( (?<= [nh= ]\( )
    (?: (?<= \.login\( ) | (?<= \.getConnection\( ) | (?<= BasicAuth\( ) | (?<= auth=\( ) | (?<= auth[ ]=[ ]\( ) )
    (?: {QUOTE} [^"'\n]{{1,100}} {QUOTE} , [ ]? | [\w.]{{1,40}} , [ ]? ){{1,2}} (?= {QUOTE} )
"""
_FLAG = r"""
    - (?<= [\s"']- )
    (?: passin | passout | -user\b | -proxy-user\b | -cookie\b | [sSLfkiv]{1,4}u\b | [pPawNkKuUb] ) (?! [ ]- )
"""
_GAP = rf"= | [ ]{{1,8}} (?: \\+ {LINE_BREAK} )? | {QUOTE} , [ ]? {LINE_BREAK}? (?={QUOTE})"
_ARGUMENT = r"""(?: [^\s"'`\\;|] | \\[!$&] )"""
_REACH = 400  # how far before its flag a program is looked for


def find(text: Text) -> Iterator[Span]:
    for cue, place in _PLACES.items():
        if cue in text.folded:
            yield from at_each(cue, text, partial(_in_place, place))
    for call in pattern(_LOGIN_CALL).finditer(text.plain):
        yield from _argument_at(text.plain, call.end())
    position = 0
    while flag := pattern(_FLAG).search(text.plain, position):
        spans = _secrets_after(text.plain, flag.start(), flag.end())
        yield from spans
        position = spans[-1][1] if spans else flag.end()


def _in_place(place: str, text: Text, position: int) -> list[Span]:
    found = pattern(place).match(text.plain, position)
    return _argument_at(text.plain, found.end()) if found else []


def _argument_at(text: str, position: int) -> list[Span]:
    value = Value(text, position, _ARGUMENT)
    return [] if len(value.text) < 4 or value.text.startswith("-") or is_placeholder(value.text) else value.spans()


def _secrets_after(text: str, start: int, end: int) -> list[Span]:
    flag = text[start:end]
    if flag.endswith("u"):  # the last of several, as in `-sSu`
        flag = "-u"
    command = _command_before(text, start)
    found = pattern(_programs_taking(flag)).search(command)
    return _value(text, end, _USES[found.lastindex - 1]) if found and found.lastindex else []


@cache
def _programs_taking(flag: str) -> str:
    """A pattern with one group for each use, in their order."""
    groups = " | ".join(f"( {use.programs if flag in use.flags.split() else '(?!)'} )" for use in _USES)
    return rf"\b (?<!\w-) (?: {groups} ) (?! [\w:/.-] )"


def _command_before(text: str, position: int) -> str:
    """From the start of the command that this position is in."""
    before = text[max(0, position - _REACH) : position]
    before = pattern(r"[\\,] \n+").sub(" ", before)  # a line that is carried on
    for separator in ("\n", " | ", "&&", "; "):
        before = before.rpartition(separator)[2]
    return before


def _value(text: str, position: int, use: Use) -> list[Span]:
    gap = pattern(_GAP).match(text, position)
    if gap and use.is_joined:
        return []
    value = Value(text, gap.end() if gap else position, _ARGUMENT)
    user, secret = "", value.text
    if use.separator:
        user, _, secret = value.text.partition(use.separator)
        if not secret and is_random(user):  # a key given as the user
            return [(value.start, value.start + len(user))]
    if is_placeholder(secret) or secret.startswith("-") or user in ("env", "file", "fd"):
        return []
    [(start, end)] = value.spans()
    return [(start + len(user) + 1 if user else start, end)]
