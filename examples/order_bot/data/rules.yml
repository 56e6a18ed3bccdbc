version: "3.1"

rules:
  - rule: Say when the order arrives
    steps:
      - intent: ask_delivery
      - action: utter_delivery

  - rule: Acknowledge anything else
    steps:
      - intent: chat
      - action: utter_acknowledge
