"""From a recording to evidence about its speaker.

decoding ─► speech ─► features ─► a `Sound`, which holds no audio ─► evidence, through the MLP

Only `evidence` and `sound` can be imported without the `audio` extra.
"""
