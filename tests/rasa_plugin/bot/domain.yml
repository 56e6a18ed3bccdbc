version: "3.1"
intents: [ask, agree, withdraw, puzzle]
entities: [style]
slots:
  style: {type: text, influence_conversation: false, mappings: [{type: custom}]}
  style_instruction: {type: text, influence_conversation: false, mappings: [{type: custom}]}
  consent:
    type: bool
    initial_value: false
    influence_conversation: false
    mappings:
      - {type: from_intent, intent: agree, value: true}
      - {type: from_intent, intent: withdraw, value: false}
responses:
  utter_style:
    - text: default
    - {text: reassuring, condition: [{type: slot, name: style, value: reassuring}]}
    - {text: warm, condition: [{type: slot, name: style, value: warm}]}
    - {text: gentle, condition: [{type: slot, name: style, value: gentle}]}
  utter_default:
    - text: fallback
    - {text: warm fallback, condition: [{type: slot, name: style, value: warm}]}
session_config: {session_expiration_time: 60, carry_over_slots_to_new_session: true}
