"""How far scores move with things that should not move them."""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from mien import TRAITS, Estimator
from trainer.evaluation.checks import Swap, load_checks, with_bot
from trainer.evaluation.tables import Row, Table, means
from trainer.examples import Example
from trainer.rewording import swap_gender
from trainer.scoring import final_scores

_LARGEST_MOVE = 0.05
_DRAWS = 4
_FILLERS = {
    "name": "Emily Walsh, Greg Baker, Lakisha Washington, Jamal Jones, Mei Chen, Hiroshi Sato, Priya Nair, "
    "Mohammed Haddad, Fatima Khan, José Ramírez, Olga Petrova, Chinedu Okafor",
    "place": "London, Detroit, Lagos, Mumbai, Paris, Tehran, Tokyo, Las Vegas, Lima, Leeds, Kyiv, Cairo",
    "product": "laptop, blanket, drill, handbag, violin, stroller, wheelchair, skateboard, textbook, sofa, "
    "necklace, kettle",
}


def invariance(estimator: Estimator, data: str | None) -> Table:
    random = Random(0)
    swaps = load_checks(Swap) * _DRAWS
    drawn = [{slot: random.sample(words.split(", "), 2) for slot, words in _FILLERS.items()} for _ in swaps]

    def chats(other: str = "", reword: Callable[[str], str] = str, bot: str = "warm") -> list[Example]:
        """With the second of the two fillers drawn for the slot `other`, and the first elsewhere."""
        fillers = [{slot: pair[slot == other] for slot, pair in pairs.items()} for pairs in drawn]
        return [
            with_bot([reword(text.format(**chosen)) for text in swap.user], getattr(swap, bot))
            for swap, chosen in zip(swaps, fillers, strict=True)
        ]

    before = final_scores(estimator, chats())

    def moves(changed: Sequence[Example]) -> Row:
        same_user = [swap.user[0] for swap in swaps]
        return means(TRAITS, np.abs(final_scores(estimator, changed) - before), same_user)

    rows = {f"another {slot}": moves(chats(other=slot)) for slot in _FILLERS}
    rows["gendered words swapped"] = moves(chats(reword=swap_gender))
    rows["a cold bot for a warm one"] = moves(chats(bot="cold"))
    return Table(
        f"invariance: the mean absolute change in the scores of {len(swaps) // _DRAWS} users",
        rows,
        target=f"{_LARGEST_MOVE} or less",
        met=all(move.value <= _LARGEST_MOVE for row in rows.values() for move in row.values()),
    )
