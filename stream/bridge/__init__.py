"""From the topic of Rasa's Kafka event broker to Mien's events.

Who is speaking, and whether they agreed, follows from a sender's earlier events, which may lie in any
partition. Re-keying them through a topic would copy words before consent is known. So one worker reads
every partition, puts the events back in order, and publishes what it may through the ordinary client.
"""
