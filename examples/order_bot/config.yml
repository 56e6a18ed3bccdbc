recipe: default.v1
assistant_id: order-bot
language: en

pipeline:
  - name: WhitespaceTokenizer
  - name: CountVectorsFeaturizer
    analyzer: char_wb
    min_ngram: 2
    max_ngram: 4
  - name: LogisticRegressionClassifier
  - name: rasa_plugin.PersonalityAdapter

policies:
  - name: RulePolicy
