"""Keyed names that stand in for ids, so that Kafka never holds a phone number or an account."""

import hmac
import re
from functools import lru_cache

_PSEUDONYM = re.compile(r"mien-[0-9a-f]{32}")


@lru_cache(maxsize=4096)  # a bot asks for the same few names again with each message
def pseudonym(name: str, key: str | None) -> str:
    """With no key, the name itself. A pseudonym stays as it is, so either form names a speaker.

    >>> pseudonym("+15555550100", "a key of 16 characters or more")
    'mien-1b541511622609b2fab121c25e4fa883'
    """
    if key is None or _PSEUDONYM.fullmatch(name):
        return name
    return "mien-" + hmac.digest(key.encode(), name.encode(errors="surrogatepass"), "sha256")[:16].hex()
