version: "3.1"
# No rule takes `puzzle`, so it falls back and rewinds.
rules:
  - rule: Name the style
    steps:
      - or: [{intent: ask}, {intent: agree}, {intent: withdraw}]
      - action: utter_style
