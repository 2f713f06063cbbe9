"""Whether a value is a secret, or only stands for one: a placeholder, a path, or code that fetches it."""

from wrapclaude.text.redact.names import SHORT_FOR_PASSWORD, Kind, in_snake_case, kind_of
from wrapclaude.text.redact.scanning import Span, pattern

JUDGED = 200  # so much of a value is enough to judge it by

_PLACEHOLDER = r"""(?i)
    # A shell's variable or command.
      \$ (?: [{(] | \\* $ | (?: env: )? [a-z_][\w.]* (?: $ | [-:/\[("'] ) | \d $ )
    # A template or a format.
    | .* (?: [$\#]\{ [ ]? [a-z_]{2} [\w.]* [\s}:(\[] | \$\( [a-z]{2,}[ )] | \{\{ [ .$]
           | \{ [a-z_][a-z_.]+ (?: ![rs] )? \} (?![a-z0-9]) )
    | % (?: \w+% | \(\w+\) | [sdvqr] (?: $ | [\s\\] | \W% ) ) | \{ \d? \} \W* $ | \{\{ \w+ \}\}
    | [{<]% [ =-] | <\? (?: php | = )
    # A pattern.
    | \(\?[:P] | .* \[ (?: \^\\ | [^\]]{0,40} (?: a-[fz] | 0-9 ) )
    # A gap for the reader to fill.
    | < [a-z|/][^>]* > (?: $ | [\s:,.;<-] ) | < [a-z_-]+ $ | \[ [a-z_ -]* \]? \W* $ | your [_ -] | \S* [_-] here \W* $
    # Nothing, or a secret that is hidden already.
    | [\W_]* $ | \S{0,16} (?: \.\.\. | … | \*\*\* | xxxxx ) | x+ \W* $ | \[redacted\]
    | (?: true | false | null | none | nil | undefined | string | required | optional | yes | no | on | off
        | redacted | hidden | empty | unset | n/a | todo | placeholder | include | omit | same-origin | inherit
      ) \W* $
    # Where the secret is kept.
    | (?: process | os | import\.meta | self | this | settings | config | secrets | env | var | local | data ) \.
    | (?: op | vault | https? | file ) :// | arn: | urn: | env: | env\( | !(?: ref | sub | vault | secret | env ) \b
"""
_PATH = r"""
      (?: ~ | \.\.? | [A-Z]: ) [/\\] [\w. /\\-]* \W? $
    | / (?: run | etc | home | var | tmp | usr | opt | srv | mnt | dev | app | root | path | Users | work\w* ) (?:/|$)
    | (?: / \.? [A-Z]?[a-z][a-z_.-]*+ \d{0,2} ){2,} /? \W? $
    | [\w./-]+ \. (?: json | pem | key | txt | p12 | p8 | crt | ya?ml | env | py | js | ts | go | md ) $
"""
# Such as `base64_encoded_value_1` and `getUserToken`: words, or short runs of capitals or digits among words.
_WORDS = r"""
    [\W_]*+
    (?: (?> [A-Za-z][a-z]{2,15}+ (?![a-z]) | [A-Z]{3,15} (?![a-z])
          | [A-Za-z]{1,2} \d? (?=[\W_])
          | (?: To | Of | In | On | Is | Id | By | As | Or | At | ID | is | to | on ) (?![a-z]) )
        (?: \d{1,3}+ (?![a-z0-9]) )?                        # a number that ends a word
        (?: [\W_]++ (?: v?\d{1,3}+ (?: [\W_]++ | $ ) )? )?  # a separator, or a number between two
    ){2,}+ $
"""
_CALL_OR_INDEX = r"""
    [&*!(\[{]* [A-Za-z_$][\w$]*+ (?: (?: \??\. | :: | -> ) [\w$]++ )*+ !? [(\[<{]
    (?! .* [)\]}>] [A-Za-z0-9] )       # in code, no word follows a closing bracket directly
    (?! [^"']* [@\#^~] )
"""
_NO_FUNCTIONS_NAME = r"[A-Z][a-z]? \d+ [A-Za-z(\[{] [^.]* $ | [a-z]\d[A-Z] \w? \W"  # as `Xk9(` is not
_VARIABLE = r"""
    (?! .* [)\]}] [A-Za-z0-9] )
    [&*!(\[{@:]* (?: [A-Za-z_$][\w$]*+ (?: (?: [?!]?\. | :: | -> ) [A-Za-z_\#$][\w$]{0,40}+ )++    # a.b.c
                   | _* [a-z]+ \d{0,3} (?: _ [a-z]* \d{0,3} )++ | [A-Z][A-Z0-9]* (?: _ [A-Z0-9]+ )++ | _\w+
                   | (?: u?int | i | u | float | bytes | base | utf | sha | arg | [a-z] ) \d{1,3}
                 ) (?: [^\w@\#$%^] .* )? $
"""
# Minified code has no spaces, so a bare word runs on into the statements after it.
_MINIFIED = r"""
      (?: !?[\w$]{1,4} | null | true | false | \{\} | [\w$]+ \. [\w$.]+ ) [,;})\]]
      (?: $ | [^\w!@\#%^&*] | .* [:=(.] | (?: class | var | let | function ) $ )
    | \( [\w$,]* \) => | \{ [\w$]+ (?: [:,] | \.\w+\( ) | \( [\w$]+ [=,] [\w$]+ \.
"""
_TYPE = r"[\w.]* (?: Key | Token | Credentials? ) (?: Types? )? \W* $"
_SENTENCE = r"""(?i)
    (?: .* [ ] )? (?: the | a | an | to | is | of | for | your | or | and | not | must | be | in | no | with | if | de
                    | \w* (?: passw | token | secret | key | credential ) \w* ) \W? (?: [ ] | $ )
"""
# What follows `password:` in code and prose far more often than a password does.
_COMMON_WORDS = r"""(?i)
    (?: .* (?: able | tion | ing | ed ) | (?:new|old|user|hashed)? (?: password | passwd | passphrase | secret | token )
      | boolean | number | object | integer | varchar | unknown | buffer | bytearray | unicode | default | missing
      | invalid | value | result | config | options | context | request | response | expected | current | variable
    ) $
"""
_BARE = r"""(?:
      (?! [;,] (?: \s | $ | ["'\\] | [A-Za-z][\w ]{0,30}= ) | & (?: & | [\w.;-]{1,40}= ) | </ )  # the next setting
      [^\s"'`\\]
    | (?<=\w) ["'] (?=\w) | \\ (?=[\w!$&/])
)"""
_OPENING_QUOTE = r"""(?: [bruNE@$]{0,2} ) ( \\{0,7} ) ( \"\"\" | ["'`] )"""
# A quote before any of these ends a string and opens none, as in `"password: " + name`.
_AFTER_A_STRING = r"""
    \s | [,;)\]}]++ (?: \s | $ | [a-z]+ [ ] | [a-z]{3,} \. [a-z] )
    | [+.,] [A-Za-z_$][A-Za-z_.]* (?: [+.,(] $ | \(\) | \) [;,\s] | \)? $ )
"""
_CLOSERS = {")": "(", "]": "[", "}": "{", ">": "<"}


class Value:
    """What stands at some place in a text: a quoted string, or a bare word."""

    def __init__(self, text: str, position: int, bare: str = _BARE) -> None:
        opening = pattern(_OPENING_QUOTE).match(text, position)
        self.is_quoted = bool(opening)
        self.start = opening.end() if opening else position
        self._source, self._character = text, _inside(opening[2][0], bool(opening[1])) if opening else bare
        self.text = self._read(f"{{0,{JUDGED}}}+")
        if opening and pattern(_AFTER_A_STRING).match(self.text):
            self.text = ""

    @property
    def end(self) -> int:
        """Of the part that is judged."""
        return self.start + len(self.text)

    def spans(self) -> list[Span]:
        """The whole value, however long."""
        whole = self._read("*+") if len(self.text) > JUDGED - 10 else self.text
        return [(self.start, self.start + len(whole))]

    def _read(self, repeat: str) -> str:
        found = pattern(self._character + repeat).match(self._source, self.start)
        value = found[0] if found else ""
        if not self.is_quoted and value[-1:] in _CLOSERS and _CLOSERS[value[-1]] not in value:
            return value[:-1]  # that bracket was opened before the name
        return value


def _inside(quote: str, is_escaped: bool) -> str:
    """One character of a quoted string."""
    if is_escaped:
        return rf"(?: [^{quote}\\\n] | \\{{1,8}}+ [^{quote}\n] )"
    return rf"(?: [^{quote}\\\n] | \\. | (?<=\w) '' (?=\w) )"


def is_named_secret(name: str, value: str) -> bool:
    """Whether a value that is known to be data, and not code, is a secret by the name that it is given."""
    kind, value = kind_of(name), value[:JUDGED]
    if kind is None or is_placeholder(value):
        return False
    if kind is Kind.PASSWORD or name.lower().lstrip("-") in SHORT_FOR_PASSWORD:
        return name != "PASS" or not value.isdigit()  # a count of tests
    if kind is Kind.VAGUE:
        return _is_key(name, value) or (name.lower().endswith("auth") and _is_login(value))
    is_a_count_or_an_id = kind is Kind.TOKEN and pattern(r"(?: \d{1,15} | 0x\w{1,8} ) $").match(value)
    return len(value) >= 8 and not is_a_count_or_an_id


def is_secret_literal(name: str, value: str) -> bool:
    """The same for a string in code, which may also be a label, a message, or the name of a setting."""
    if not is_named_secret(name, value) or len(value) < 4 or _is_a_name(name, value := value[:JUDGED]):
        return False
    kind = kind_of(name)
    if kind is Kind.VAGUE:
        return name.isupper() or not pattern(r".*[/:] .* [/:.]").match(value) or value.endswith("=")
    if " " in value:
        is_phrase = value.islower() or any(map(is_mixed, value.split()))
        return kind is Kind.PASSWORD and is_phrase and not pattern(_SENTENCE).match(value)
    if kind is Kind.TOKEN:
        return (is_mixed(value) and value[0] != "[") or is_random(value)
    return value.isascii() or is_mixed(value)


def is_placeholder(value: str) -> bool:
    return bool(pattern(_PLACEHOLDER).match(value) or pattern(_PATH).match(value))


def is_code(value: str) -> bool:
    """Whether a bare word reads as an expression."""
    if pattern(_MINIFIED).match(value) or pattern(_TYPE).match(value):
        return True
    if pattern(_VARIABLE).match(value):
        return not any(len(part) >= 20 and is_random(part) for part in pattern(r"\w+").findall(value))
    call = pattern(_CALL_OR_INDEX).match(value)
    return bool(call and (value.endswith("()") or not pattern(_NO_FUNCTIONS_NAME).match(call[0])))


def is_common_word(value: str) -> bool:
    return bool(pattern(_COMMON_WORDS).match(value))


def is_words(value: str) -> bool:
    return bool(pattern(_WORDS).match(value)) and len(pattern(r"[A-Za-z]\d").findall(value)) < 3


def is_random(value: str) -> bool:
    """Long, and not made of words."""
    has_variety = r"(?= .*\d ) (?= .*[A-Za-z] ) | (?: .*? [a-z][A-Z] ){4}+"
    return len(value) >= 16 and " " not in value and bool(pattern(has_variety).match(value)) and not is_words(value)


def is_mixed(value: str) -> bool:
    """As a password that is made to a rule is: letters, with digits or signs."""
    return len(value) >= 6 and bool(pattern(r"(?= .* [\d!@\#$%^&*+~] ) (?= .* [A-Za-z] ) \S+ $").match(value))


def _is_key(name: str, value: str) -> bool:
    if name.lower() == "key":  # of a map as often as not, so a hash, an id or a path does not count
        return bool(pattern(r"(?=.*[a-z]) (?=.*[A-Z]) [A-Za-z0-9+]{24,} =* $").match(value)) and is_random(value)
    shortest = 16 if name.isupper() else 20
    return len(value) >= shortest and bool(pattern(r"[\w+/=.~:|-]+ $").match(value)) and is_random(value)


def _is_login(value: str) -> bool:
    """Such as `user:password`, or that in base64."""
    return bool(pattern(r"[\w.@-]+ : [^\s:/]{4,} $ | [A-Za-z0-9+/]{8,} ={0,2} $").match(value)) and not (
        value.isalpha() and (value[1:].islower() or value.isupper() or is_words(value))
    )


def _is_a_name(name: str, value: str) -> bool:
    """As in `PASSWORD = "password"` and `apiKey: "OPENAI_API_KEY"`."""
    if not pattern(r"[A-Za-z_./: -]+ $ | [A-Z][A-Z0-9]* (?: _[A-Z0-9]+ )+ $").match(value):
        return False
    words = in_snake_case(value)
    if words.replace("_", "") in in_snake_case(name).replace("_", "") or (value.isupper() and "_" in value):
        return True
    names_a_secret = kind_of(value) is not None or in_snake_case(name) in words
    return "_" in words and names_a_secret and ("-" not in value or words.startswith("x_"))
