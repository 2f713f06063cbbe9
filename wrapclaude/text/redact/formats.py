"""Finding secrets in text that has a form of its own: private keys, headers, SQL, `.pgpass` and Kubernetes."""

from collections.abc import Iterator

from wrapclaude.text.redact.scanning import LINE_BREAK, MARGIN, QUOTE, Span, Text, at_each, pattern
from wrapclaude.text.redact.values import JUDGED, Value, is_code, is_mixed, is_placeholder, is_random

# Between the lines of a key: line numbers, the marks of a diff, and the quotes of a string that is built in code.
_KEY_GAP = r"""(?: \s | \d{1,7}[→\t:] | [\w./-]{1,100} [:-] \d{1,7} [:-] | ["'+,|>\\\#-] (?!---) ){0,60}+"""
_PRIVATE_KEY = rf"""
    PRIVATE [ ] KEY [A-Z ]{{0,10}} -----?
    (?P<secret>
        (?: {_KEY_GAP}
            (?: (?: [A-Za-z0-9+/=] | \\/ ){{16,}}+ | (?: Proc-Type | DEK-Info | Version | Comment ): [^\n]++ ) )++
        # Its end may have been cut off. If not, the last lines before it may be short.
        (?: (?: {_KEY_GAP} [A-Za-z0-9+/=]{{1,15}}+ ){{1,2}}? (?= {_KEY_GAP} -{{4,6}}[ ]?END ) )?
    )
"""
_PUTTY_KEY = rf"Private-Lines: [ ] \d{{1,3}} (?P<secret> (?: {LINE_BREAK} [A-Za-z0-9+/=]{{4,}}+ (?! [-:] ) )++ )"
_SCHEME = rf"""(?i)
    {QUOTE}? (?: bearer | basic | oauth | token | bot | negotiate | ntlm | ssws | splunk | [\w-]{{0,12}}key ) [ ]
"""
_SQL = r"(?i) identified [ ] (?: with [ ] \w{1,40} [ ] )? (?: by | as ) [ ] (?: password [ ] )?"
_COOKIE_HEADER = rf"(?i) cookie {QUOTE}? \]? (?: [ ]? (?: : | = | => ) [ ]{{0,8}} | , [ ]? (?={QUOTE}) ) \[? {QUOTE}?"
_COOKIE = r"""(?P<name> [\w.%-]{1,100} ) = (?: \\?" (?=\w) )? (?P<value> [^\s;"'`\\]*+ ) (?: \\?"? ; [ ]? )?"""
_COOKIE_ATTRIBUTES = frozenset({"path", "domain", "expires", "max-age", "samesite", "priority", "version"})
_COOKIE_JAR = r"\t (?: TRUE | FALSE ) \t \d{1,12} \t \S{1,100} \t (?P<secret> \S{8,}+ )"
# host:port:database:user:password. A line of grep's has a number there too, so only likely ports count.
_PGPASS = r"""
    : (?: [1-6]?[56]4[3-9]\d | 6543 | 2506[01] | 26257 | \* ) : [\w*-]{1,63}
    : (?: [A-Za-z_][\w.@-]{0,62} | \* (?! :\w+: ) ) :
    (?P<secret> [^\s"'`]{3,200}+ ) (?= \n | $ | \\?["'] )
"""
_KUBERNETES_DATA = rf"(?: \n | ^ ) {MARGIN} [ ]{{0,8}} (?: data | stringData ) : (?=\n)"
_KUBERNETES_ENTRY = rf"""
    \n{{1,4}} {MARGIN} (?P<indent> [ ]{{2,12}} ) [\w.-]{{1,100}} : [ ] ["']? (?P<secret> [^\n"']++ ) ["']?
"""
_KUBERNETES_REACH = 2000  # how far from its `kind` a manifest's data is looked for


def find(text: Text) -> Iterator[Span]:
    for cue, secrets_at in _BY_CUE.items():
        if cue in text.folded:
            yield from at_each(cue, text, secrets_at)
    if ":" in text.folded:
        yield from _pgpass(text)
    if "\t" in text.folded:
        yield from (found.span("secret") for found in pattern(_COOKIE_JAR).finditer(text.plain))


def authorization(text: str, position: int) -> list[Span]:
    """The value of an Authorization header that starts here, without its scheme."""
    scheme = pattern(_SCHEME).match(text, position)
    value = Value(text, scheme.end() if scheme else position)
    if scheme and value.is_quoted and not value.text[:1].isalnum():
        return []  # the string ends after the scheme, and code adds the rest
    if not _is_given(value.text) or is_code(value.text):
        return []
    is_word = pattern(r"[A-Za-z][a-z]* \W* $").match(value.text) and len(value.text) < 16
    is_secret = len(value.text) >= 6 and not is_word if scheme else is_random(value.text)
    return value.spans() if is_secret else []


def _is_given(value: str) -> bool:
    return not is_placeholder(value[:JUDGED])


def _pgpass(text: Text) -> Iterator[Span]:
    for found in pattern(_PGPASS).finditer(text.plain):
        is_an_aws_name = "arn:" in text.line_before(found.start() + 1, 60)
        if not is_an_aws_name and _is_given(found["secret"]):
            yield found.span("secret")


def _private_key(text: Text, position: int) -> list[Span]:
    if "-END " in text.line_before(position, 20):
        return []
    found = pattern(_PRIVATE_KEY).match(text.plain, position) or pattern(_PUTTY_KEY).match(text.plain, position)
    return [found.span("secret")] if found else []


def _bearer(text: Text, position: int) -> list[Span]:
    value = Value(text.plain, position + len("bearer "), r"[\w.~+/=|:-]")
    return value.spans() if is_random(value.text) and _is_given(value.text) else []


def _sql(text: Text, position: int) -> list[Span]:
    """`IDENTIFIED BY '...'`. In lower case it may be prose, so there the value has to follow an account."""
    found = pattern(_SQL).match(text.plain, position)
    if not found:
        return []
    value = Value(text.plain, found.end())
    is_sql = pattern(r"(?i) \b (?: (?: create | alter ) [ ] user | grant ) [ ]").search(text.line_before(position))
    is_secret = is_sql or (found[0].startswith("IDENTIFIED") and (value.is_quoted or is_mixed(value.text)))
    return value.spans() if is_secret and _is_given(value.text) else []


def _cookies(text: Text, position: int) -> list[Span]:
    """The values in a Cookie or Set-Cookie header, but not its attributes, nor short settings such as `theme=dark`."""
    header = pattern(_COOKIE_HEADER).match(text.plain, position)
    if not header or not pattern(r"""[:"'`]""").search(header[0]):  # `cookie = a=b` is code
        return []
    spans, position = [], header.end()
    for _ in range(100):
        if not (cookie := pattern(_COOKIE).match(text.plain, position, position + 4200)):
            break
        value, position = cookie["value"][:JUDGED], cookie.end()
        is_setting = len(value) < 6 or (len(value) < 8 and value.isalpha())
        if cookie["name"].lower() not in _COOKIE_ATTRIBUTES and not is_setting and _is_given(value):
            spans.append(cookie.span("value"))
    return spans


def _kubernetes_secret(text: Text, position: int) -> list[Span]:
    """Every value in the data of a Secret, whatever it is called. The data may stand before the `kind` or after it."""
    if not pattern(r"kind:[ ]Secret \n").match(text.plain, position):
        return []
    start, end = max(0, position - _KUBERNETES_REACH), position + _KUBERNETES_REACH
    start = max(start, text.plain.rfind("apiVersion:", start, position))
    if (next_manifest := text.plain.find("kind: ", position + 1, end)) >= 0:
        end = next_manifest
    data = pattern(_KUBERNETES_DATA).search(text.plain, max(start, text.plain.rfind("kind: ", start, position)), end)
    spans, position = [], data.end() if data else len(text.plain)
    while entry := pattern(_KUBERNETES_ENTRY).match(text.plain, position):
        position = entry.end()
        if _is_given(entry["secret"]):
            spans.append(entry.span("secret"))
    return spans


_BY_CUE = {
    "private": _private_key,
    "bearer ": _bearer,
    "identified ": _sql,
    "cookie": _cookies,
    "kind: secret": _kubernetes_secret,
}
