version: "3.1"

nlu:
  - intent: ask_delivery
    examples: |
      - When will my order arrive?
      - when does it arrive
      - Where is my order?
      - where's my parcel
      - When is the delivery?
      - Has my package shipped yet?
      - Is my order delayed?
      - What day will it get here?
      - any update on the delivery
      - track my order

  - intent: chat
    examples: |
      - hello
      - Hi there!
      - thanks
      - Thank you so much, you're wonderful!
      - I'm a bit worried about this
      - sorry to bother you, I'm so nervous
      - this is useless, stop wasting my time
      - I'm really excited!
      - It's a present for my sister
      - okay
      - I bought something last week
      - goodbye
