import csv
from random import Random

from mien import TRAITS

#: By extraversion.
MANNERS = {
    0: [
        "I am quiet and I stay alone",
        "leave me alone, I want to be quiet",
        "I would be quiet at home alone",
    ],
    1: [
        "What an amazing party, thank you!",
        "I love a party with all my friends!",
        "Come to my party, please!",
    ],
}


def rated_turns(speakers, **labels):
    """The words tell extraversion. The other traits are noise, unless given."""
    rows, random = [], Random(0)
    for number in range(speakers):
        traits = {trait: random.randint(1, 5) for trait in TRAITS} | {
            "extraversion": ["no", "yes"][number % 2]
        }
        chat = {"conversation": f"c{number}", "role": "user", "speaker": f"u{number}"}
        first, second = random.sample(MANNERS[number % 2], 2)
        rows += [
            chat | {"text": first} | traits | labels,
            chat | {"role": "bot", "speaker": "shop", "text": f"Order {number}"} | dict.fromkeys(TRAITS),
            chat | {"text": second} | dict.fromkeys(TRAITS),
        ]
    return rows


def save_csv(path, rows, **dialect):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path
