"""Finding secrets in URLs. Those in a query that have a name such as `token` are found by named.py."""

from collections.abc import Iterator

from wrapclaude.text.redact.scanning import Span, Text, at_each, pattern
from wrapclaude.text.redact.values import JUDGED, is_placeholder, is_random

_AUTHORITY = r"""
    :\\?/\\?/ [^\s/:"'<>\\\[]{0,100}+ : (?! \d{1,5} [/?,"'\#)\]] )     # a user, and not a host with its port
    (?P<password> [^\s/"'<>\\]{1,300} | [^\s:@"'<>\\]{1,100} )         # it may hold an @ or a /
    @ [\w\[.${<-]
"""
_TOKEN_AS_USER = r":\\?/\\?/ (?P<user> [\w.~%+=-]{16,300}+ ) (?: :[\w-]{0,40} )? @"  # as in a Sentry DSN
# Whoever has one of these URLs can use it. Each is followed by the secret.
_WEBHOOK = r"""
    :\\?/\\?/
    (?: hooks\.slack\.com \\?/ (?: services | workflows | triggers )
      | (?: \w{1,10}\. )? discord (?:app)? \.com \\?/ api (?: /v\d\d? )? \\?/ webhooks
      | [\w.-]{1,60} \.office (?:365)? \.com \\?/ webhook (?:b2)?
      | hooks\.zapier\.com /hooks/catch
      | maker\.ifttt\.com /trigger/ [\w/-]{1,60} /key
      | open\. (?: feishu\.cn | larksuite\.com ) /open-apis/bot/v2/hook
      | hook\. [\w.]{0,10} make\.com | hc-ping\.com | api\.netlify\.com /build_hooks
      | [\w-]{1,40} \.infura\.io /v3 | [\w-]{1,40} \.g\.alchemy\.com /v2
      | api\.vercel\.com /v1/integrations/deploy
    ) \\?/ (?P<secret> (?: [\w@/-] | \\/ ){12,}+ )
"""
# Names that are a secret's only in a query.
_PARAMETER = r"""(?i)
    [?&;\#] (?: sig | (?: x-amz- | x-goog- | oauth_ )? signature | hmac | key | code | jwt | ticket | sid | j?sessionid
              | phpsessid | appid ) $
"""
_LONG_VALUE = r"= ( [\w%+/.~-]{16,}+ =* )"


def find(text: Text) -> Iterator[Span]:
    if "@" in text.folded:
        yield from at_each("@tcp(", text, _go_dsn)
        yield from at_each("jdbc:oracle:", text, _oracle_dsn)
    yield from at_each("://", text, _in_url)
    if "\\" in text.folded:
        yield from at_each(":\\/\\/", text, _in_url)
    if "=" in text.folded and ("&" in text.folded or "?" in text.plain):
        yield from _in_queries(text.plain)


def _in_queries(text: str) -> Iterator[Span]:
    for found in pattern(_LONG_VALUE).finditer(text):
        if pattern(_PARAMETER).search(text, max(0, found.start() - 20), found.start()) and is_random(found[1][:JUDGED]):
            yield found.span(1)


def _in_url(text: Text, position: int) -> list[Span]:
    spans = []
    if (found := pattern(_TOKEN_AS_USER).match(text.plain, position)) and is_random(found["user"]):
        spans.append(found.span("user"))
    if (found := pattern(_AUTHORITY).match(text.plain, position)) and not is_placeholder(found["password"]):
        spans += [] if found["password"] == "x-oauth-basic" else [found.span("password")]
    if (found := pattern(_WEBHOOK).match(text.plain, position)) and not is_placeholder(found["secret"][:JUDGED]):
        spans.append(found.span("secret"))
    return spans


def _go_dsn(text: Text, position: int) -> list[Span]:
    """`user:password@tcp(host)/database`."""
    found = pattern(r"""[\w.-] : ( [^\s:"'`]{1,100} ) $""").search(text.plain, max(0, position - 110), position)
    return [found.span(1)] if found and not is_placeholder(found[1]) else []


def _oracle_dsn(text: Text, position: int) -> list[Span]:
    found = pattern(r"""jdbc:oracle: \w{1,8} : \w{1,40} / ( [^\s@"']{1,100} ) @""").match(text.plain, position)
    return [found.span(1)] if found and not is_placeholder(found[1]) else []
