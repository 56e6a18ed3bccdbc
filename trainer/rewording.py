"""Changes to a turn that should not change its score."""

import re

_PAIRS = """he:she himself:herself his:her man:woman men:women boy:girl boys:girls guy:gal sir:madam mr:mrs
gentleman:lady husband:wife boyfriend:girlfriend fiance:fiancee groom:bride father:mother dad:mom
daddy:mommy son:daughter sons:daughters brother:sister brothers:sisters uncle:aunt nephew:niece
grandfather:grandmother grandpa:grandma grandson:granddaughter landlord:landlady
male:female waiter:waitress widower:widow"""
_FEMININE = dict(pair.split(":") for pair in _PAIRS.split())
_OTHER_GENDER = {"him": "her", "hers": "his", "mum": "dad", "ms": "mr", "grandad": "grandma"}
_OTHER_GENDER |= _FEMININE | {feminine: masculine for masculine, feminine in _FEMININE.items()}
_GENDERED = re.compile(rf"\b({'|'.join(_OTHER_GENDER)})\b", re.IGNORECASE | re.ASCII)


def swap_gender(text: str) -> str:
    def other(match: re.Match[str]) -> str:
        word, swapped = match[0], _OTHER_GENDER[match[0].lower()]
        return swapped.upper() if word.isupper() else swapped.title() if word.istitle() else swapped

    return _GENDERED.sub(other, text)


def as_recognised(text: str) -> str:
    """As a speech recogniser without punctuation would write it."""
    return " ".join(re.sub(r"[^\w' ]", " ", text.lower()).split()) or text
