"""Users who only want something booked or ordered. They have no labels, and are never trained on."""

from trainer.examples import USER, Example
from trainer.sources import corpus_file, reading

#: The file, then the names of a chat's turns and of a turn's text.
TASK_CORPORA = {
    "sgd": ("dialogues_001.json", "turns", "utterance"),
    "taskmaster-4": ("data_07.json", "utterances", "text"),
}


def task_users(corpus: str, data: str | None) -> list[Example]:
    file, turns, text = TASK_CORPORA[corpus]
    with reading(corpus_file(data, corpus, file)) as chats:
        return [
            Example(
                corpus, str(n), USER, str(n), [(turn["speaker"].lower(), turn[text]) for turn in chat[turns]]
            )
            for n, chat in enumerate(chats)
        ]
