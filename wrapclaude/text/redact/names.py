"""Whether a name, such as `DB_PASSWORD` or `apiKey`, is a secret's."""

import re
from enum import Enum
from functools import lru_cache

from wrapclaude.text.redact.scanning import pattern


class Kind(Enum):
    """What a name says of its value."""

    PASSWORD = "a secret, and any word could be it"
    KEY = "a secret of some length"
    TOKEN = "a secret of some length, unless it belongs to a parser or a model"
    VAGUE = "a secret only if it looks random"


# Every name below holds one of these, in lower case. Those that share letters share a search, since each takes time.
CUES = (
    r"p (?: ass | w | sk | at\b )",  # password, pwd, a pre-shared key, a personal access token
    r"ke [yn]",  # key, token
    r"cre [td]",  # secret, credential
    r"auth",
    r"_salt",
)

# These are also a folder, a statement and a test's result, so in code they are judged as strictly as a token is.
SHORT_FOR_PASSWORD = ("pwd", "pw", "pass")

# These are matched against the end of a name in snake case, after the suffixes that leave its meaning alone.
_SUFFIXES = r"""
    (?: _? \d{1,2}
      | _ (?: value | string | str | text | plain | raw | data | b64 | base64 | base | hex | confirm | confirmation
            | prod | production | dev | staging | test | live | local | old | new | v\d | primary | secondary )
    ){1,2} $
"""
_NO_SECRET = r"""
    (?: ^|_ ) (?: pub | public | publishable | has | is | use | show | hide | require | allow | ask | no | skip ) _
    | (?: page | next | prev | continuation | cursor | sync | cancel | cancellation | [be]os | pad | unk ) _?token $
    | (?: cache | sort | primary | foreign | partition | row | object | s3 | idempotency | dedupe? | site | host | gpg
        | lookup | hash | storage_?item | translation | routing | context | project | issue
        | session_?storage | local_?storage ) _?key $
    | ^signingkey $                   # git's, which is the id of a key
    | (?: first | second | next | last | single | multi | one | two | render | compiler | by | must | should ) _pass $
"""
_KINDS = {
    Kind.PASSWORD: r"""
        (?: passw (?:or)? d | pass_?phrase | passcode | _pass | (?:db|ssh|store|key|require|smtp|admin|user)pass
          | _pwd? | (?:db|root|admin|bind|user)pwd? | masterauth | (?:^|_) psk | secret (?:_?key)? ) $
    """,
    Kind.KEY: r"""
        (?: (?: api | access | private | priv | auth | encryption | master | license | account | admin | client | app
              | signing | shared | subscription | consumer | service | role | deploy | webhook | hmac | functions )
            _?key
          | (?: api | access | auth | refresh | bearer | bot | session | security | private | id ) _?token
          | api_?keys | passwords | _salt
        ) $
    """,
    Kind.TOKEN: r"(?: token | credentials? | authorization ) $",
    Kind.VAGUE: r"(?: (?:^|_) (?: key | auth ) | (?: github | gh | gitlab | azure | devops | ado | docker ) _pat ) $",
}
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")


def kind_of(name: str) -> Kind | None:
    return _kind_of(name[-80:])


@lru_cache(maxsize=4096)
def _kind_of(name: str) -> Kind | None:
    lowered = name.lower()
    if not pattern(" | ".join(CUES)).search(lowered):
        return None
    if lowered.lstrip("-") in SHORT_FOR_PASSWORD:
        return Kind.TOKEN
    words = pattern(_SUFFIXES).sub("", in_snake_case(name))
    if pattern(_NO_SECRET).search(words) and not pattern(r"(?: password | secret ) $").search(words):
        return None
    return next((kind for kind, ending in _KINDS.items() if pattern(ending).search(words)), None)


def in_snake_case(name: str) -> str:
    return _WORD_BREAK.sub("_", name).strip("_").lower()
