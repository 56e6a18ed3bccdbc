version: "3.1"
stories:
  - story: A question
    steps:
      - {user: "Where is my order? I am so worried.", intent: ask}
      - action: utter_style
