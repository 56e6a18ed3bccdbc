recipe: default.v1
assistant_id: test-bot
language: en
pipeline:
  - name: KeywordIntentClassifier
    case_sensitive: false
  - name: rasa_plugin.PersonalityAdapter
policies:
  - name: RulePolicy
