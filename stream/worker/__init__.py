"""The Faust app behind `mien serve`.

events ─► conversations (windows table) ─► evidence ─► speakers (profiles table) ─► estimates

Kafka delivers at least once. Each stage sends its results, then stores its state, then acknowledges
its input, and skips records that its stored state already covers. So a crash at any point loses no
turn and counts none twice. Evidence for a speaker whom this worker holds skips its topic.

`stages/` holds what the worker computes, `state/` what it remembers, and `web/` what it serves.
"""
