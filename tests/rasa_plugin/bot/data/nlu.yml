version: "3.1"
nlu:
  - intent: ask
    examples: |
      - order
      - parcel
  - intent: agree
    examples: |
      - you may remember me
      - go ahead
  - intent: withdraw
    examples: |
      - forget me
      - opt out
  - intent: puzzle
    examples: |
      - riddle
      - conundrum
