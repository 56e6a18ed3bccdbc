version: "3.1"

intents:
  - ask_delivery
  - chat

slots:
  style: {type: text, influence_conversation: false, mappings: [{type: custom}]}

# Every variant of a response states the same facts. Only the tone differs.
responses:
  utter_delivery:
    - text: Your order arrives on Friday.
    - text: Nothing to worry about, your order is safe and arrives on Friday.
      condition: [{type: slot, name: style, value: reassuring}]
    - text: Good news! Your order arrives on Friday. Enjoy!
      condition: [{type: slot, name: style, value: warm}]
    - text: Friday.
      condition: [{type: slot, name: style, value: direct}]
    - text: "Status: dispatched. Delivery: Friday. No action is needed from you."
      condition: [{type: slot, name: style, value: detailed}]
    - text: Your order arrives on Friday. If you like, you can follow its route on the map.
      condition: [{type: slot, name: style, value: curious}]

  utter_acknowledge:
    - text: I see. What would you like to know?
    - text: I understand, and I'm here to help. What would you like to know?
      condition: [{type: slot, name: style, value: reassuring}]
    - text: Lovely to hear from you! What would you like to know?
      condition: [{type: slot, name: style, value: warm}]
    - text: What do you need?
      condition: [{type: slot, name: style, value: direct}]
