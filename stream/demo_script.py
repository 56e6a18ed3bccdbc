"""The demo's cast: three customers with the same question, and a bot with one answer in several tones."""

QUESTION = "When will my order arrive?"

#: What each customer says before asking it.
CUSTOMERS = {
    "Ana": [
        "Hi, sorry to bother you... I ordered a lamp last week and I haven't heard anything.",
        "I keep checking my email. I'm worried I typed the address wrong.",
        "What if it's lost? I can't stop thinking about it, it's making me really nervous.",
    ],
    "Ben": [
        "Heyyy! Happy new year!! I just ordered your big orange lamp!",
        "It's for my housewarming party, I've invited absolutely everyone haha",
        "You lot are the best, I'm SO excited!!",
    ],
    "Cy": [
        "Ordered a lamp. Still not here. Hopeless.",
        "Spare me the script, I don't have time for this.",
        "Just do your job and answer the question.",
    ],
}

ACKNOWLEDGEMENTS = {
    None: "I see. What would you like to know?",
    "reassuring": "I understand, and I'm here to help. What would you like to know?",
    "warm": "Lovely to hear from you! What would you like to know?",
    "direct": "What do you need?",
}

ANSWERS = {
    None: "Your order arrives on Friday.",
    "reassuring": "Nothing to worry about, your order is safe and arrives on Friday.",
    "warm": "Good news! Your order arrives on Friday. Enjoy!",
    "direct": "Friday.",
}
